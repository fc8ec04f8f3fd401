#pragma once

#include "cpu/linear/conv_shape.h"
#include "oneflow/core/internal/local_tensor.h"

namespace oneflow::detail::cpu {

/// Takes any float32 convolution.
ConvPasses<float> onednn_conv();

/// A float32 product of (B, M, K) and (B, K, N) with any strides, into a contiguous `out`.
void onednn_matmul(const LocalTensor& a, const LocalTensor& b, const LocalTensor& out);

}  // namespace oneflow::detail::cpu
