#pragma once

#include <cstddef>
#include <vector>

#include "oneflow/api/io/state_dict.h"

namespace oneflow::detail {

/// Gives a state's tensors to a file's writer, one at a time.
class TensorFeed {
 public:
  /// `state` must outlive the feed.
  explicit TensorFeed(const StateDict& state);

  /// Positions in the state. The widest elements come first, so that all data is aligned with no padding.
  const std::vector<size_t>& order() const { return order_; }

  /// The tensor at a position, row-major on the CPU. Calls follow order(), and may leave some out.
  Tensor take(size_t position);

 private:
  const StateDict& state_;
  std::vector<size_t> order_;
};

}  // namespace oneflow::detail
