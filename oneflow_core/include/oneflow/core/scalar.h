#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "oneflow/core/dtype.h"

namespace oneflow {

/// A plain number that remembers whether it is a bool, an integer or a floating-point value.
class Scalar {
 public:
  constexpr Scalar() = default;

  /// An unsigned value too large for int64 becomes a floating-point one.
  template <class T>
    requires std::is_arithmetic_v<T>
  constexpr Scalar(T value) {
    bool floating = std::is_floating_point_v<T>;
    if constexpr (std::is_unsigned_v<T> && sizeof(T) == sizeof(int64_t)) floating = value > T{INT64_MAX};
    if (floating) {
      floating_ = static_cast<double>(value);
      dtype_ = float64;
    } else {
      integer_ = static_cast<int64_t>(value);
      dtype_ = std::is_same_v<T, bool> ? bool_ : int64;
    }
  }

  /// bool_, int64 or float64.
  constexpr DType dtype() const { return dtype_; }
  /// Whether it is neither a bool nor an integer.
  constexpr bool is_floating_point() const { return dtype_ == float64; }

  /// The value as static_cast converts it.
  template <class T>
  constexpr T to() const {
    return is_floating_point() ? static_cast<T>(floating_) : static_cast<T>(integer_);
  }

 private:
  int64_t integer_ = 0;
  double floating_ = 0;
  DType dtype_ = int64;
};

ONEFLOW_API std::string to_string(const Scalar& scalar);  ///< The number as text.

}  // namespace oneflow
