#include <cmath>

#include "support/tensors.h"

// The expected texts are PyTorch's, less its "torch." before a dtype.

namespace oneflow::testing {
namespace {

TEST(Print, ChoosesOneNotationForAllValues) {
  EXPECT_EQ(to_string(tensor({5.0, 7.0, 19.0})), "tensor([ 5.,  7., 19.])");
  EXPECT_EQ(to_string(tensor({0.5, -1.25})), "tensor([ 0.5000, -1.2500])");
  EXPECT_EQ(to_string(tensor({1e-5, 1.0})), "tensor([1.0000e-05, 1.0000e+00])");
  EXPECT_EQ(to_string(tensor({1.5, NAN, -INFINITY})), "tensor([1.5000,    nan,   -inf])");
  EXPECT_EQ(to_string(tensor({true, false})), "tensor([ True, False])");
}

TEST(Print, NamesWhatTheValuesDoNotShow) {
  EXPECT_EQ(to_string(tensor(3, {.dtype = int8})), "tensor(3, dtype=int8)");
  EXPECT_EQ(to_string(leaf({0})), "tensor([0.], requires_grad=True)");
  EXPECT_EQ(to_string(zeros({0, 4})), "tensor([], size=(0, 4))");
}

TEST(Print, NestsAndWraps) {
  EXPECT_EQ(to_string(arange(4).view({2, 1, 2})), "tensor([[[0, 1]],\n\n        [[2, 3]]])");
  EXPECT_EQ(to_string(arange(20)),
            "tensor([ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9, 10, 11, 12, 13, 14, 15, 16, 17,\n        18, 19])");
}

TEST(Print, ShowsOnlyTheEdgesOfALargeTensor) {
  EXPECT_EQ(
      to_string(arange(2000).view({2, 1000})),
      "tensor([[   0,    1,    2,  ...,  997,  998,  999],\n        [1000, 1001, 1002,  ..., 1997, 1998, 1999]])");
}

}  // namespace
}  // namespace oneflow::testing
