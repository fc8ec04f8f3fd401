#pragma once

#include <cmath>
#include <cstdint>

#include "oneflow/kernels/scalar/arithmetic.h"

// The float versions have no branch or call, so that loops over them vectorise.

namespace oneflow::detail::scalar {

/// e^x as 2^twos * (1 + excess).
struct SplitExponential {
  int32_t twos;
  float excess;

  /// For x from -104 to 89.
  ONEFLOW_HOST_DEVICE explicit SplitExponential(float x)
      : twos(static_cast<int32_t>(x * 1.44269504F + (x < 0 ? -0.5F : 0.5F))) {
    // ln 2 comes in two parts, the first short enough that its product is exact.
    const float rest = x - static_cast<float>(twos) * 0.693359375F + static_cast<float>(twos) * 2.12194440e-4F;
    float series = 1.0F / 5040;
    series = series * rest + 1.0F / 720;
    series = series * rest + 1.0F / 120;
    series = series * rest + 1.0F / 24;
    series = series * rest + 1.0F / 6;
    series = series * rest + 0.5F;
    excess = series * rest * rest + rest;
  }
};

/// For the exponents of normal floats.
ONEFLOW_HOST_DEVICE inline float power_of_two(int32_t exponent) {
  return __builtin_bit_cast(float, (exponent + 127) << 23);
}

ONEFLOW_HOST_DEVICE inline double exponential(double x) { return std::exp(x); }

/// Within 2 units in the last place.
ONEFLOW_HOST_DEVICE inline float exponential(float x) {
  const float low = x > -104.0F ? x : -104.0F;  // Past these bounds the result is 0 or infinity already.
  const auto [twos, excess] = SplitExponential(low < 89.0F ? low : 89.0F);
  // Two factors, since 2^twos alone may be out of range.
  const float result = (excess + 1) * power_of_two(twos >> 1) * power_of_two(twos - (twos >> 1));
  return is_nan(x) ? x : result;
}

ONEFLOW_HOST_DEVICE inline double summed_exponential(double x) { return std::exp(x); }

/// For a term of a sum that is at least 1, so x is not positive. Terms under 1e-27 give 0: the sum cannot show them,
/// and a processor takes many times as long over the subnormal numbers that they lead to.
ONEFLOW_HOST_DEVICE inline float summed_exponential(float x) {
  constexpr float kNegligible = -64;
  const auto [twos, excess] = SplitExponential(x > kNegligible ? x : kNegligible);
  // A mask, since GCC merges a second choice on the same test with the first, and then cannot vectorise.
  const int32_t kept = -static_cast<int32_t>(x > kNegligible);
  const float result = (excess + 1) * __builtin_bit_cast(float, __builtin_bit_cast(int32_t, power_of_two(twos)) & kept);
  return is_nan(x) ? x : result;
}

ONEFLOW_HOST_DEVICE inline double exponential_less_one(double x) { return std::expm1(x); }

/// For x up to 0.
ONEFLOW_HOST_DEVICE inline float exponential_less_one(float x) {
  const auto [twos, excess] = SplitExponential(x > -20.0F ? x : -20.0F);  // From there it is -1.
  return is_nan(x) ? x : power_of_two(twos) * excess + (power_of_two(twos) - 1);
}

ONEFLOW_HOST_DEVICE inline double log_one_plus(double x) { return std::log1p(x); }

/// For x from 0 to 1, by the series of 2 atanh(x / (2 + x)).
ONEFLOW_HOST_DEVICE inline float log_one_plus(float x) {
  const float ratio = x / (2 + x);
  const float square = ratio * ratio;
  const float late = 1.0F / 7 + square * (1.0F / 9 + square * (1.0F / 11 + square * (1.0F / 13)));
  return 2 * ratio * (1 + square * (1.0F / 3 + square * (1.0F / 5 + square * late)));
}

ONEFLOW_HOST_DEVICE inline double hyperbolic_tangent(double x) { return std::tanh(x); }

/// Within 3 units in the last place. It goes through e^2x - 1, taken so that nothing cancels near 0.
ONEFLOW_HOST_DEVICE inline float hyperbolic_tangent(float x) {
  const float magnitude = std::fabs(x);
  const auto [twos, excess] = SplitExponential(magnitude < 10.0F ? 2 * magnitude : 20.0F);  // From there it is 1.
  const float less_one = power_of_two(twos) * excess + (power_of_two(twos) - 1);
  return is_nan(x) ? x : std::copysign(less_one / (less_one + 2), x);
}

}  // namespace oneflow::detail::scalar
