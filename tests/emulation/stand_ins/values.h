#pragma once

#include <library_types.h>

#include <vector>

#include "oneflow/core/internal/visit_dtype.h"
#include "oneflow/kernels/scalar/arithmetic.h"
#include "stand_ins/machine.h"

// The stand-ins for cuBLAS and cuDNN compute in float64, and round once.
namespace oneflow::emulation {

/// `count` elements of device memory. With `tf32`, cut to the 10 bits of fraction that tensor cores keep.
inline std::vector<double> read_values(const void* data, int64_t count, DType dtype, bool tf32 = false) {
  expect_reachable(data, count * itemsize(dtype));
  std::vector<double> values(count);
  detail::visit_floating(dtype, [&]<class T>() {
    for (int64_t i = 0; i < count; ++i) values[i] = detail::scalar::cast<double>(static_cast<const T*>(data)[i]);
  });
  for (int64_t i = 0; tf32 && i < count; ++i) {
    values[i] = __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, static_cast<float>(values[i])) & ~0x1FFFU);
  }
  return values;
}

/// alpha * values + beta * out, where a beta of 0 does not read `out`.
inline void blend_values(const double* values, int64_t count, double alpha, double beta, void* out, DType dtype) {
  expect_reachable(out, count * itemsize(dtype));
  detail::visit_floating(dtype, [&]<class T>() {
    for (int64_t i = 0; i < count; ++i) {
      T& target = static_cast<T*>(out)[i];
      target =
          detail::scalar::cast<T>(alpha * values[i] + (beta == 0 ? 0 : beta * detail::scalar::cast<double>(target)));
    }
  });
}

/// Scaling factors are on the host, are read during the call, and are double only for double data.
inline double read_factor(const void* factor, DType dtype) {
  return dtype == float64 ? *static_cast<const double*>(factor) : *static_cast<const float*>(factor);
}

}  // namespace oneflow::emulation
