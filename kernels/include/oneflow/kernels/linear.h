#pragma once

#include <cstdint>

#include "oneflow/core/internal/local_tensor.h"
#include "oneflow/kernels/norm.h"

namespace oneflow::detail {

struct ConvParams {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  int64_t groups = 1;
};

/// Matrix products and convolution. The tensors of a call share one dtype and none is empty. Outputs are overwritten.
struct LinearKernels {
  /// (B, M, K) by (B, K, N), or the same without B, in any dtype but bool. Inputs have any strides; `out` is
  /// contiguous. So is `bias` (N), which is added to each row unless it is null.
  void (*matmul)(const LocalTensor& a, const LocalTensor& b, const LocalTensor* bias, const LocalTensor& out);

  // Floating-point only. Activations are (N, C, H, W) and weights (K, C / groups, R, S), all channels-last.
  // `bias` is contiguous or null.
  void (*conv2d)(const ConvParams&, const LocalTensor& x, const LocalTensor& weight, const LocalTensor* bias,
                 const LocalTensor& y);
  void (*conv2d_input_grad)(const ConvParams&, const LocalTensor& dy, const LocalTensor& weight, const LocalTensor& dx);
  void (*conv2d_weight_grad)(const ConvParams&, const LocalTensor& dy, const LocalTensor& x,
                             const LocalTensor& dweight);

  /// conv2d and then NormKernels::apply, in one pass, for float32. Only the CPU has it.
  void (*conv2d_normalized)(const ConvParams&, const LocalTensor& x, const LocalTensor& weight, const LocalTensor* bias,
                            const Normalization&, const LocalTensor* residual, const LocalTensor& y) = nullptr;
};

}  // namespace oneflow::detail
