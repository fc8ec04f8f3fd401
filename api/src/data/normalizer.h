#pragma once

#include "data/pixels.h"
#include "oneflow/api/data/transforms.h"

namespace oneflow::detail {

/// Turns 8-bit levels into floats. A table costs less than the two divisions that give torchvision's very bits.
class Normalizer {
 public:
  /// Throws ValueError unless `mean` is finite and `std` finite and positive.
  Normalizer(const data::Rgb& mean, const data::Rgb& std);

  /// Fills `output`, a dense float32 image of the same size with the channels innermost.
  void write(const Pixels& source, const Tensor& output) const;
  Tensor operator()(const Pixels& source) const;

 private:
  float table_[kChannels][256];
};

}  // namespace oneflow::detail
