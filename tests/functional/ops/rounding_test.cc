#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "functional/ops/compare.h"
#include "functional/ops/reference.h"

namespace oneflow::op_tests {
namespace {

struct Format {
  DType dtype;
  int fraction_bits;
  int bias;

  int infinity() const { return (2 * bias + 1) << fraction_bits; }

  /// The value of a bit pattern without its sign, by the definition. That of infinity gives the next power of two.
  double value(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    const int significand = exponent == 0 ? fraction : fraction + (1 << fraction_bits);
    return std::ldexp(significand, std::max(exponent, 1) - bias - fraction_bits);
  }
};

constexpr Format kFormats[] = {{float16, 10, 15}, {bfloat16, 7, 127}};

TEST(HalfCasts, EveryBitPatternWidensExactly) {
  std::vector<uint16_t> patterns(0x10000);
  std::iota(patterns.begin(), patterns.end(), 0);
  for (const Format& format : kFormats) {
    std::vector<double> expected;
    for (const int bits : patterns) {
      const int rest = bits & 0x7FFF;
      const double value = rest < format.infinity() ? format.value(rest) : rest == format.infinity() ? INFINITY : NAN;
      expected.push_back(bits == rest ? value : -value);
    }
    const Tensor halves = tensor(patterns.data(), format.dtype, {0x10000}, {.device = test_device()});
    for (const DType wide : {float32, float64}) {
      EXPECT_TRUE(is_close(halves.to(wide), tensor(expected), {.signed_zeros = true})) << format.dtype << ", " << wide;
    }
  }
}

TEST(HalfCasts, EveryMidpointRoundsToEvenAndItsNeighboursToNearest) {
  for (const Format& format : kFormats) {
    std::vector<float> values;
    std::vector<uint16_t> expected;
    const auto expect = [&](float value, int bits) {
      values.insert(values.end(), {value, -value});
      expected.insert(expected.end(), {static_cast<uint16_t>(bits), static_cast<uint16_t>(bits | 0x8000)});
    };
    for (int bits = 0; bits < format.infinity(); ++bits) {
      const auto midpoint = static_cast<float>((format.value(bits) + format.value(bits + 1)) / 2);
      expect(static_cast<float>(format.value(bits)), bits);
      expect(std::nextafter(midpoint, 0.0F), bits);
      expect(midpoint, bits + bits % 2);
      expect(std::nextafter(midpoint, INFINITY), bits + 1);
    }
    const Shape shape{std::ssize(values)};
    for (const DType wide : {float32, float64}) {
      const Tensor halves = tensor(values).to(test_device()).to(wide).to(format.dtype).to(Device());
      EXPECT_TRUE(is_close(tensor(halves.data_ptr(), int16, shape), tensor(expected.data(), int16, shape)))
          << wide << " to " << format.dtype;
    }
  }
}

}  // namespace
}  // namespace oneflow::op_tests
