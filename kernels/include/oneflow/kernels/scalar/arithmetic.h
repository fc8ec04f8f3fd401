#pragma once

#include <cstdint>
#include <type_traits>

#include "oneflow/core/internal/visit_dtype.h"

// What the scalar functions of both devices are built from. Nothing here has undefined behaviour for any input.

namespace oneflow::detail::scalar {

template <class T>
concept Floating = std::is_floating_point_v<T>;
template <class T>
concept Integral = std::is_integral_v<T>;
template <class T>
concept Boolean = std::is_same_v<T, bool>;
template <class T>
concept Number = !Boolean<T>;
template <class T>
concept Integer = Integral<T> && Number<T>;

/// The type in which arithmetic on `T` wraps. Narrow unsigned types would be promoted to int, and could overflow.
template <class T>
using Wrapping = std::conditional_t<Floating<T>, T, std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>>;

template <class T>
ONEFLOW_HOST_DEVICE constexpr T plus(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
ONEFLOW_HOST_DEVICE constexpr T times(T a, T b) {
  if constexpr (Number<T>) {
    return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
  } else {
    return a && b;
  }
}

template <Number T>
ONEFLOW_HOST_DEVICE constexpr T negated(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <class T>
ONEFLOW_HOST_DEVICE constexpr bool is_negative(T a) {
  if constexpr (std::is_signed_v<T>) return a < 0;
  return false;
}

template <class T>
ONEFLOW_HOST_DEVICE constexpr bool is_nan(T a) {
  if constexpr (Floating<T>) return __builtin_isnan(a);
  return false;
}

/// Floats saturate on their way to an integer, and NaN becomes 0.
template <class To, class From>
ONEFLOW_HOST_DEVICE constexpr To cast(From value) {
  if constexpr (std::is_same_v<To, From>) {
    return value;
  } else if constexpr (is_half<From>) {
    return cast<To>(static_cast<float>(value));
  } else if constexpr (is_half<To>) {
    return To(static_cast<float>(value));
  } else if constexpr (Floating<From> && Integer<To>) {
    constexpr uint64_t kPastMax = uint64_t{1} << (8 * sizeof(To) - std::is_signed_v<To>);
    constexpr auto kMax = static_cast<To>(kPastMax - 1);
    constexpr auto kMin = static_cast<To>(std::is_signed_v<To> ? -kMax - 1 : 0);
    if (value >= static_cast<From>(kPastMax)) return kMax;
    if (value > static_cast<From>(kMin)) return static_cast<To>(value);
    return is_nan(value) ? To{0} : kMin;
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace oneflow::detail::scalar
