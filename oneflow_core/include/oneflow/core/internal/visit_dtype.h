#pragma once

#include <cstdint>
#include <type_traits>

#include "oneflow/core/dtype.h"

namespace oneflow::detail {

/// Calls `visitor.operator()<T>()` with the element type of a floating-point `dtype`.
template <class Visitor>
decltype(auto) visit_floating(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case float16: return visitor.template operator()<Float16>();
    case bfloat16: return visitor.template operator()<BFloat16>();
    case float64: return visitor.template operator()<double>();
    default: return visitor.template operator()<float>();
  }
}

/// Calls `visitor.operator()<T>()` with the element type of `dtype`.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case bool_: return visitor.template operator()<bool>();
    case uint8: return visitor.template operator()<uint8_t>();
    case int8: return visitor.template operator()<int8_t>();
    case int16: return visitor.template operator()<int16_t>();
    case int32: return visitor.template operator()<int32_t>();
    case int64: return visitor.template operator()<int64_t>();
    default: return visit_floating(dtype, visitor);
  }
}

template <class T>
inline constexpr bool is_half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// The type that arithmetic on `T` runs in: float for the 16-bit floats, else `T`.
template <class T>
using Compute = std::conditional_t<is_half<T>, float, T>;

constexpr DType compute_dtype(DType dtype) { return dtype == float16 || dtype == bfloat16 ? float32 : dtype; }

}  // namespace oneflow::detail
