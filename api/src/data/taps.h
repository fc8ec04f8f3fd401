#pragma once

#include <cstdint>
#include <vector>

#include "oneflow/api/data/transforms.h"

namespace oneflow::detail {

/// The fraction bits of a weight: what an int32 has left after a pixel's 8, a sign and bicubic's overshoot.
inline constexpr int kWeightBits = 22;

/// Which source pixels, with which weights, make each output pixel along one axis. The arithmetic is Pillow's, down to
/// its rounding, because published accuracies were measured with it.
class Taps {
 public:
  struct Span {
    int64_t start;  ///< Counted from source_start().
    int64_t count;
    const int32_t* weights;
  };

  /// For outputs `first` to `first + count` of an axis that is scaled from `source_size` to `scaled_size`.
  Taps(int64_t source_size, int64_t scaled_size, int64_t first, int64_t count, data::Interpolation interpolation);
  Taps(const Taps&) = delete;
  Taps& operator=(const Taps&) = delete;

  const std::vector<Span>& spans() const { return spans_; }
  /// The run of source pixels that the outputs read.
  int64_t source_start() const { return source_start_; }
  int64_t source_count() const { return spans_.back().start + spans_.back().count; }

 private:
  void add_nearest(int64_t source_size, double scale, int64_t first, int64_t count);
  void add_filtered(int64_t source_size, double scale, int64_t first, int64_t count, bool cubic);

  std::vector<int32_t> weights_;
  std::vector<Span> spans_;
  int64_t source_start_ = 0;
};

}  // namespace oneflow::detail
