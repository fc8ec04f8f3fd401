#include "oneflow/core/half.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

namespace oneflow {
namespace {

/// The value of a bit pattern by IEEE 754's definition, for a format with that many fraction bits.
double defined_value(uint32_t bits, int fraction_bits) {
  const int all_ones = (1 << (15 - fraction_bits)) - 1;
  const int exponent = static_cast<int>(bits >> fraction_bits) & all_ones;
  const double fraction = std::ldexp(bits & ((1U << fraction_bits) - 1), -fraction_bits);
  const double sign = (bits & 0x8000U) != 0 ? -1 : 1;
  if (exponent == all_ones) return fraction == 0 ? sign * INFINITY : NAN;
  return sign * std::ldexp((exponent > 0 ? 1 : 0) + fraction, std::max(exponent, 1) - all_ones / 2);
}

template <class Half>
void expect_exact_conversions(int fraction_bits) {
  for (uint32_t bits = 0; bits <= 0xFFFF; ++bits) {
    const float value = std::bit_cast<Half>(static_cast<uint16_t>(bits));
    const double expected = defined_value(bits, fraction_bits);
    if (std::isnan(expected)) {
      ASSERT_TRUE(std::isnan(value) && std::isnan(static_cast<float>(Half(value)))) << bits;
      continue;
    }
    ASSERT_EQ(value, expected) << bits;
    ASSERT_EQ(Half(value).bits, bits);
    if (std::isinf(expected)) continue;
    // The midpoint to the next value goes to the even one, and its neighbours to the nearer one.
    double next = defined_value(bits + 1, fraction_bits);
    if (std::isinf(next)) next = 2 * expected - defined_value(bits - 1, fraction_bits);
    const auto midpoint = static_cast<float>((expected + next) / 2);
    ASSERT_EQ(Half(midpoint).bits, bits + bits % 2);
    ASSERT_EQ(Half(std::nextafter(midpoint, value)).bits, bits);
    ASSERT_EQ(Half(std::nextafter(midpoint, 2 * midpoint)).bits, bits + 1);
  }
}

TEST(Half, Float16ConvertsEveryValueExactly) { expect_exact_conversions<Float16>(10); }

TEST(Half, BFloat16ConvertsEveryValueExactly) { expect_exact_conversions<BFloat16>(7); }

}  // namespace
}  // namespace oneflow
