#pragma once

#include <optional>

#include "oneflow/functional/tensor.h"

// Pooling of floating-point (N, C, H, W) or (C, H, W) tensors. Results are channels-last in memory.

namespace oneflow {

/// A Size2d or nothing. Unlike a plain optional, it can be written {2, 1}.
struct PoolStride : std::optional<Size2d> {
  using optional::optional;
  PoolStride(int64_t rows, int64_t columns) : optional(Size2d(rows, columns)) {}
};

/// Options of max_pool2d and nn::MaxPool2d.
struct MaxPool2dOptions {
  PoolStride stride = {};  ///< The kernel size by default.
  Size2d padding = 0;      ///< At most half the kernel size.
  Size2d dilation = 1;
  bool ceil_mode = false;  ///< Keeps a last window that runs past the edge.
};

/// The largest value of each window. NaN wins, and the first of a tie gets the gradient.
ONEFLOW_API Tensor max_pool2d(const Tensor& x, Size2d kernel_size, const MaxPool2dOptions& options = {});

/// Options of avg_pool2d and nn::AvgPool2d.
struct AvgPool2dOptions {
  PoolStride stride = {};         ///< The kernel size by default.
  Size2d padding = 0;             ///< At most half the kernel size.
  bool ceil_mode = false;         ///< Keeps a last window that runs past the edge.
  bool count_include_pad = true;  ///< Counts the padding as zeros.
};

/// The mean of each window.
ONEFLOW_API Tensor avg_pool2d(const Tensor& x, Size2d kernel_size, const AvgPool2dOptions& options = {});

// These choose the windows that give `output_size`.
ONEFLOW_API Tensor adaptive_max_pool2d(const Tensor& x, Size2d output_size);  ///< The largest value of each.
ONEFLOW_API Tensor adaptive_avg_pool2d(const Tensor& x, Size2d output_size);  ///< The mean of each.

}  // namespace oneflow
