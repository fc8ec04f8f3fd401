#pragma once

#include "cpu/linear/conv_shape.h"
#include "oneflow/core/internal/local_tensor.h"

// Loops for the dtypes that oneDNN lacks.

namespace oneflow::detail::cpu {

/// Takes any float64 convolution.
ConvPasses<double> plain_conv();

/// A float64 or integer product of (B, M, K) and (B, K, N) with any strides, into a contiguous `out`. Integers wrap.
void plain_matmul(const LocalTensor& a, const LocalTensor& b, const LocalTensor& out);

}  // namespace oneflow::detail::cpu
