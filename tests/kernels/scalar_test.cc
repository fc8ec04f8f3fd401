#include <gmock/gmock.h>

#include <cmath>

#include "oneflow/kernels/scalar/exponential.h"
#include "oneflow/kernels/scalar/philox.h"

namespace oneflow::detail::scalar {
namespace {

using ::testing::ElementsAre;

// The known answers that Philox's authors publish with Random123.
TEST(Philox, GivesThePublishedAnswers) {
  EXPECT_THAT(philox({0, 0}, 0).words, ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox({UINT64_MAX, UINT64_MAX}, UINT64_MAX).words,
              ElementsAre(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd));
  EXPECT_THAT(philox({0x299f31d0a4093822, 0x0370734413198a2e}, 0x85a308d3243f6a88).words,
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(Exponential, IsWithinTwoUnitsInTheLastPlace) {
  for (int step = -1100000; step < 887000; ++step) {
    const float x = static_cast<float>(step) * 1e-4F;
    const double expected = std::exp(static_cast<double>(x));
    const auto rounded = static_cast<float>(expected);
    ASSERT_NEAR(exponential(x), expected, 2.0 * (std::nextafter(rounded, INFINITY) - rounded)) << x;
  }
  EXPECT_EQ(exponential(0.0F), 1);
  EXPECT_EQ(exponential(-INFINITY), 0);
  EXPECT_EQ(exponential(88.73F), INFINITY);
  EXPECT_TRUE(std::isnan(exponential(NAN)));
}

TEST(HyperbolicTangent, IsWithinThreeUnitsInTheLastPlace) {
  for (int step = -1000000; step < 30000; ++step) {
    const float x = std::exp(static_cast<float>(step) * 1e-4F);
    const double expected = std::tanh(static_cast<double>(x));
    const auto rounded = static_cast<float>(expected);
    ASSERT_NEAR(hyperbolic_tangent(x), expected, 3.0 * (std::nextafter(rounded, INFINITY) - rounded)) << x;
    ASSERT_EQ(hyperbolic_tangent(-x), -hyperbolic_tangent(x));
  }
  EXPECT_EQ(hyperbolic_tangent(INFINITY), 1);
}

}  // namespace
}  // namespace oneflow::detail::scalar
