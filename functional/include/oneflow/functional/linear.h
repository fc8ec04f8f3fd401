#pragma once

#include <cstdint>

#include "oneflow/functional/tensor.h"

// Matrix products and convolution. Operands share one dtype, or DTypeError is thrown.

namespace oneflow {

/// The product of matrices, of vectors, or of batches whose leading dims broadcast.
ONEFLOW_API Tensor matmul(const Tensor& left, const Tensor& right);

/// x times the transpose of `weight` (out, in), plus `bias` (out) if it is defined.
ONEFLOW_API Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias = {});

struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  int64_t groups = 1;
};

/// Cross-correlates a floating-point `x` (N, C, H, W) or (C, H, W) with `weight` (K, C / groups, R, S), and adds `bias`
/// (K) if it is defined. The result is channels-last in memory. Operands that are not are copied first.
ONEFLOW_API Tensor conv2d(const Tensor& x, const Tensor& weight, const Tensor& bias = {},
                          const Conv2dOptions& options = {});

}  // namespace oneflow
