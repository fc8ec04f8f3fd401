#pragma once

#include <cstdint>
#include <string_view>

#include "oneflow/core/internal/check.h"
#include "oneflow/functional/tensor.h"

// What convolution and pooling share.

namespace oneflow::detail {

inline Tensor channels_last(const Tensor& x) { return x.contiguous(MemoryFormat::channels_last); }

/// Runs `op` on `x` as a channels-last batch. A single (C, H, W) image goes in, and comes out, without the batch dim.
template <class Op>
Tensor on_image_batch(std::string_view name, const Tensor& x, const Op& op) {
  in_context(name, [&] {
    require<ShapeError>(x.dim() == 3 || x.dim() == 4, "expected shape (N, C, H, W) or (C, H, W), but got {}",
                        x.shape());
    require<ShapeError>(x.size(-2) > 0 && x.size(-1) > 0, "an input of shape {} has no pixels", x.shape());
  });
  return x.dim() == 4 ? op(channels_last(x)) : op(channels_last(x.unsqueeze(0))).squeeze(0);
}

/// Throws ValueError unless both sides are at least `least`. The upper bound keeps products of them from overflowing.
inline void require_in_range(std::string_view what, Size2d size, int64_t least) {
  constexpr int64_t kMost = int64_t{1} << 30;
  require<ValueError>(size.height >= least && size.width >= least && size.height <= kMost && size.width <= kMost,
                      "{} is {}, but must be between {} and {}", what, size, least, kMost);
}

/// How far a window can move along a padded axis; negative if it does not fit.
inline int64_t window_travel(int64_t size, int64_t kernel, int64_t padding, int64_t dilation) {
  return size + 2 * padding - ((kernel - 1) * dilation + 1);
}

}  // namespace oneflow::detail
