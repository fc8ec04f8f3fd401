#pragma once

#include <cmath>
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

ONEFLOW_HOST_DEVICE inline double exponential(double x) { return std::exp(x); }

/// e^x to about one unit in the last place. It has no branch or call, so softmax and sigmoid loops vectorise.
ONEFLOW_HOST_DEVICE inline float exponential(float x) {
  const float low = x > -104.0F ? x : -104.0F;  // Past these bounds the result is 0 or infinity already.
  const float bounded = low < 89.0F ? low : 89.0F;
  const auto twos = static_cast<int32_t>(bounded * 1.44269504F + (bounded < 0 ? -0.5F : 0.5F));
  // ln 2 comes in two parts, the first short enough that its product is exact.
  const float rest = bounded - static_cast<float>(twos) * 0.693359375F + static_cast<float>(twos) * 2.12194440e-4F;
  float series = 1.0F / 5040;
  series = series * rest + 1.0F / 720;
  series = series * rest + 1.0F / 120;
  series = series * rest + 1.0F / 24;
  series = series * rest + 1.0F / 6;
  series = series * rest + 0.5F;
  series = series * rest * rest + rest + 1.0F;
  // Two factors, since 2^twos alone may be out of range.
  const auto power = [](int32_t exponent) { return __builtin_bit_cast(float, (exponent + 127) << 23); };
  const float result = series * power(twos >> 1) * power(twos - (twos >> 1));
  return is_nan(x) ? x : result;
}

}  // namespace oneflow::detail::scalar
