#pragma once

#include "oneflow/functional/tensor.h"

// Elementwise ops on one tensor.

namespace oneflow {

// These keep the dtype, and throw DTypeError for bool.
ONEFLOW_API Tensor neg(const Tensor& x);
ONEFLOW_API Tensor abs(const Tensor& x);
ONEFLOW_API Tensor sign(const Tensor& x);
ONEFLOW_API Tensor square(const Tensor& x);
ONEFLOW_API Tensor relu(const Tensor& x);
ONEFLOW_API Tensor floor(const Tensor& x);
ONEFLOW_API Tensor ceil(const Tensor& x);
ONEFLOW_API Tensor trunc(const Tensor& x);
/// Halves go to the even neighbour.
ONEFLOW_API Tensor round(const Tensor& x);

// These give float32 for integers and bools.
ONEFLOW_API Tensor reciprocal(const Tensor& x);
ONEFLOW_API Tensor sqrt(const Tensor& x);
ONEFLOW_API Tensor rsqrt(const Tensor& x);
ONEFLOW_API Tensor exp(const Tensor& x);
ONEFLOW_API Tensor expm1(const Tensor& x);
ONEFLOW_API Tensor log(const Tensor& x);
ONEFLOW_API Tensor log1p(const Tensor& x);
ONEFLOW_API Tensor sin(const Tensor& x);
ONEFLOW_API Tensor cos(const Tensor& x);
ONEFLOW_API Tensor tanh(const Tensor& x);
ONEFLOW_API Tensor sigmoid(const Tensor& x);
ONEFLOW_API Tensor erf(const Tensor& x);

// These give bool.
ONEFLOW_API Tensor isnan(const Tensor& x);
ONEFLOW_API Tensor isinf(const Tensor& x);
ONEFLOW_API Tensor isfinite(const Tensor& x);
ONEFLOW_API Tensor logical_not(const Tensor& x);

/// Throws DTypeError for floating-point types.
ONEFLOW_API Tensor bitwise_not(const Tensor& x);

inline Tensor operator-(const Tensor& x) { return neg(x); }
inline Tensor operator~(const Tensor& x) { return bitwise_not(x); }

}  // namespace oneflow
