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

ONEFLOW_HOST_DEVICE inline double hyperbolic_tangent(double x) { return std::tanh(x); }

/// Within 3 units in the last place. It goes through e^2x - 1, taken so that nothing cancels near 0.
ONEFLOW_HOST_DEVICE inline float hyperbolic_tangent(float x) {
  const float magnitude = std::fabs(x);
  const auto [twos, excess] = SplitExponential(magnitude < 10.0F ? 2 * magnitude : 20.0F);  // From there it is 1.
  const float less_one = power_of_two(twos) * excess + (power_of_two(twos) - 1);
  return is_nan(x) ? x : std::copysign(less_one / (less_one + 2), x);
}

}  // namespace oneflow::detail::scalar
