#include <oneflow/oneflow.h>

#include "support/tensors.h"

// Spellings that a PyTorch user would try: each either means what it does there, or does not compile.

namespace oneflow::testing {
namespace {

#define COMPILES(expression) []<class T = Tensor>() { return requires(T x) { expression; }; }()

TEST(Spelling, WritesThatWouldBeLostDoNotCompile) {
  EXPECT_TRUE(COMPILES(x[0].fill_(1)));
  EXPECT_TRUE(COMPILES(x[0] += 1));
  EXPECT_FALSE(COMPILES(x[0] = x));
  EXPECT_FALSE(COMPILES(x[x > 0] = x));
  EXPECT_FALSE(COMPILES(x[x > 0] += 1));
  EXPECT_FALSE(COMPILES(x[x > 0].fill_(1)));
}

TEST(Spelling, OtherNumbersAreNotTakenForPositions) {
  EXPECT_TRUE(COMPILES(max(x, 0)));
  EXPECT_FALSE(COMPILES(max(x, 0.5)));
  EXPECT_FALSE(COMPILES(sum(x, true)));
  EXPECT_FALSE(COMPILES(x[1.5]));
  EXPECT_FALSE(COMPILES(x.to(0)));
}

TEST(Spelling, BracesAndNegativeDimsMeanWhatTheyDoInPython) {
  const Tensor x = arange(24.0).view({1, 4, 6});
  EXPECT_EQ((x[{0, 1, 2}].item<int>()), 8);
  EXPECT_EQ(x.shape()[-1], 6);
  EXPECT_EQ(max_pool2d(x, {2, 3}, {.stride = {2, 1}}).shape(), (Shape{1, 2, 4}));
  EXPECT_EQ(std::ranges::distance(nn::Sequential(nn::ReLU(), nn::Tanh())), 2);
}

}  // namespace
}  // namespace oneflow::testing
