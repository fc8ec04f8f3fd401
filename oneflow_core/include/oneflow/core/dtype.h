#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <type_traits>

#include "oneflow/core/export.h"
#include "oneflow/core/half.h"

namespace oneflow {

/// The type of a tensor's elements.
enum class DType : uint8_t { bool_, uint8, int8, int16, int32, int64, float16, bfloat16, float32, float64 };

inline constexpr DType bool_ = DType::bool_;  ///< Each DType under its bare name, as in `flow::float32`.
inline constexpr DType uint8 = DType::uint8;
inline constexpr DType int8 = DType::int8;
inline constexpr DType int16 = DType::int16;
inline constexpr DType int32 = DType::int32;
inline constexpr DType int64 = DType::int64;
inline constexpr DType float16 = DType::float16;
inline constexpr DType bfloat16 = DType::bfloat16;
inline constexpr DType float32 = DType::float32;
inline constexpr DType float64 = DType::float64;

/// Whether `dtype` is one of the four floating-point types.
constexpr bool is_floating_point(DType dtype) { return dtype >= float16; }

/// The bytes in one element.
constexpr size_t itemsize(DType dtype) {
  switch (dtype) {
    case int16:
    case float16:
    case bfloat16: return 2;
    case int32:
    case float32: return 4;
    case int64:
    case float64: return 8;
    default: return 1;
  }
}

/// The smallest type that holds both, by PyTorch's rules.
constexpr DType promote_types(DType a, DType b) {
  const DType low = a < b ? a : b;
  const DType high = a < b ? b : a;
  if (low == uint8 && high == int8) return int16;
  if (low == float16 && high == bfloat16) return float32;
  return high;
}

/// The C++ types that some dtype has as its elements.
template <class T>
concept ElementType = (std::is_signed_v<T> && sizeof(T) <= 8) || std::is_same_v<T, bool> ||
                      std::is_same_v<T, uint8_t> || std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// The dtype whose elements are the C++ type `T`.
template <ElementType T>
inline constexpr DType dtype_of = [] {
  if (std::is_same_v<T, bool>) return bool_;
  if (std::is_same_v<T, uint8_t>) return uint8;
  if (std::is_same_v<T, Float16>) return float16;
  if (std::is_same_v<T, BFloat16>) return bfloat16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  return sizeof(T) == 1 ? int8 : sizeof(T) == 2 ? int16 : sizeof(T) == 4 ? int32 : int64;
}();

/// PyTorch's name for the type, such as "float32" or "bool".
ONEFLOW_API std::string to_string(DType dtype);
ONEFLOW_API std::ostream& operator<<(std::ostream& stream, DType dtype);  ///< Prints to_string.

}  // namespace oneflow
