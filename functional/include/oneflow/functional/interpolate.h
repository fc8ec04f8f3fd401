#pragma once

#include <cstdint>
#include <vector>

#include "oneflow/functional/tensor.h"

namespace oneflow {

/// `linear` is for (N, C, L), and `bilinear` and `bicubic` for (N, C, H, W).
enum class InterpolateMode : uint8_t { nearest, linear, bilinear, bicubic };

/// Options of interpolate and nn::Upsample.
struct InterpolateOptions {
  Shape size = {};                        ///< For each spatial dim, or one for all. Give this or the next.
  std::vector<double> scale_factor = {};  ///< Likewise. The sizes are rounded down.
  InterpolateMode mode = InterpolateMode::nearest;
  bool align_corners = false;  ///< Keeps the first and last samples in place. Not for `nearest`.
};

/// Resizes the spatial dims of a floating-point `x`, without antialiasing. The result is channels-last in memory.
ONEFLOW_API Tensor interpolate(const Tensor& x, const InterpolateOptions& options);

}  // namespace oneflow
