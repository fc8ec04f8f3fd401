#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "oneflow/core/runtime.h"
#include "oneflow/functional/autograd.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/unary.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

constexpr int64_t kCount = 200001;

/// The Kolmogorov-Smirnov distance, scaled so that a true sample passes 1.95 once in a thousand times.
template <class Cdf>
double scaled_distance(const Tensor& sample, const Cdf& cdf) {
  Values sorted = values(sample);
  std::ranges::sort(sorted);
  const auto count = static_cast<double>(sorted.size());
  double distance = 0;
  for (size_t i = 0; i < sorted.size(); ++i)
    distance = std::max(distance, std::abs(cdf(sorted[i]) - static_cast<double>(i) / count));
  return distance * std::sqrt(count);
}

TEST(Random, FollowsItsDistributions) {
  manual_seed(0);
  for (const DType dtype : {float32, float64}) {
    const Tensor sample = empty({kCount}, {.dtype = dtype});
    EXPECT_LT(scaled_distance(rand_like(sample), [](double x) { return x; }), 1.95);
    EXPECT_LT(scaled_distance(sample.uniform_(-2, 6), [](double x) { return (x + 2) / 8; }), 1.95);
    EXPECT_LT(scaled_distance(sample.normal_(1, 3),
                              [](double x) { return std::erfc((1 - x) / 3 / std::numbers::sqrt2) / 2; }),
              1.95);
    const Tensor normal = randn_like(sample);
    EXPECT_NEAR(mean(normal[Slice{1}] * normal[Slice{0, -1}]).item<double>(), 0, 4 / std::sqrt(kCount));
  }
}

TEST(Random, NeverRoundsUpToTheOpenEnd) {
  for (const DType dtype : {float16, bfloat16}) EXPECT_LT(max(rand({kCount}, {.dtype = dtype})).item<double>(), 1);
}

TEST(Random, IntegersAreEvenlySpread) {
  manual_seed(0);
  const Tensor sample = randint(-2, 3, {kCount}, {.dtype = int8});
  for (int value = -2; value < 3; ++value) EXPECT_NEAR(sum(sample == value).item<double>() / kCount, 0.2, 0.004);
  EXPECT_NEAR(sum(randint(INT64_MIN, INT64_MAX, {kCount}) < 0).item<double>() / kCount, 0.5, 0.005);
  EXPECT_ERROR(randint(3, 3, {1}), ValueError, "the range [3, 3) is empty");
  EXPECT_ERROR(randint(0, 300, {1}, {.dtype = uint8}), ValueError, "uint8 cannot hold the value 299");
}

TEST(Random, PermutationsAreEquallyLikely) {
  manual_seed(0);
  std::map<Values, int> counts;
  for (int draw = 0; draw < 6000; ++draw) ++counts[values(randperm(3))];
  EXPECT_EQ(counts.size(), 6U);
  for (const auto& [order, count] : counts) {
    EXPECT_THAT(order, ::testing::UnorderedElementsAre(0, 1, 2));
    EXPECT_NEAR(count, 1000, 120);
  }
}

TEST(Random, ASeedGivesTheSameValuesUnderAnyThreadCountAndLayout) {
  const int threads = get_num_threads();
  const auto draw = [](const Tensor& target, int count) {
    set_num_threads(count);
    manual_seed(7);
    return target.normal_();
  };
  const Tensor reference = draw(empty({301, 401}), 1);
  EXPECT_FALSE(equal(randn({301, 401}), reference));
  EXPECT_TRUE(equal(draw(empty({301, 401}), 3), reference));
  EXPECT_TRUE(equal(draw(empty({401, 301}).t(), 2), reference));
  manual_seed(8);
  EXPECT_FALSE(equal(randn({301, 401}), reference));
  set_num_threads(threads);
}

TEST(Random, RefusesBadArguments) {
  EXPECT_ERROR(randn({1}, {.dtype = int32}), DTypeError, "randn: expected a floating-point dtype, but got int32");
  EXPECT_ERROR(ones({1}).uniform_(2, 1), ValueError, "[2, 1) is not a finite range");
  EXPECT_ERROR(ones({1}).normal_(0, -1), ValueError, "std is -1");
  EXPECT_ERROR(set_num_threads(0), ValueError, "0 is not between 1 and 1024");
}

}  // namespace
}  // namespace oneflow::testing
