// Tensors of more than 2^31 elements, where a 32-bit count or offset would wrap.
#include <gtest/gtest.h>
#include <oneflow/oneflow.h>
#include <unistd.h>

#include "support/tensors.h"

namespace oneflow::testing {
namespace {

constexpr int64_t kRows = 32'771;
constexpr int64_t kColumns = 65'536;
constexpr int64_t kCount = kRows * kColumns;
static_assert(kCount > INT32_MAX);

class Past32Bits : public ::testing::Test {
 protected:
  void SetUp() override {
    if (sysconf(_SC_PHYS_PAGES) * getpagesize() < int64_t{15} << 30) GTEST_SKIP() << "it needs 16 GB of memory";
  }
};

TEST_F(Past32Bits, ElementwiseOpsReductionsAndCopies) {
  const Tensor x = ones({kRows, kColumns}, {.dtype = int8});
  x[-1][-2].fill_(5);
  x.add_(1);
  EXPECT_EQ(sum(x).item<int64_t>(), 2 * kCount + 4);
  EXPECT_EQ(argmax(x).item<int64_t>(), kCount - 2);
  EXPECT_EQ(values(amax(x, 0)[Slice{-3}]), (Values{2, 6, 2}));
  EXPECT_EQ(values(amax(x, 1)[Slice{-2}]), (Values{2, 6}));
  EXPECT_EQ(values(x.view({-1})[tensor({kCount - 2, int64_t{-1}})]), (Values{6, 2}));
  EXPECT_EQ(values(x.t().contiguous()[-2][Slice{-2}]), (Values{2, 6}));
  EXPECT_EQ(values(cat({x[Slice{0, 1}], x})[-1][Slice{-3}]), (Values{2, 6, 2}));
  EXPECT_EQ(values((x * arange(kColumns).to(int8))[-1][Slice{-2}]), (Values{-12, -2}));
}

TEST_F(Past32Bits, MatrixProducts) {
  const Tensor rows = arange(kRows).to(float32).unsqueeze(1);
  const Tensor product = matmul(rows, ones({1, kColumns}));
  EXPECT_EQ(product[-1][-1].item<float>(), kRows - 1);
  const Tensor last_column = (arange(kColumns) == kColumns - 1).to(float32);
  EXPECT_TRUE(equal(matmul(product, last_column.unsqueeze(1)), rows));
}

TEST_F(Past32Bits, ConvolutionAndPooling) {
  constexpr int64_t kChannels = 64;
  const Tensor images = arange(kRows).to(float32).view({-1, 1, 1, 1}).expand({-1, 1, 32, 32});
  const Tensor maps = conv2d(images, ones({kChannels, 1, 1, 1}));
  ASSERT_EQ(maps.numel(), kCount);
  EXPECT_EQ(values(max_pool2d(maps, 32)[Slice{-2}].select(1, -1)), (Values{kRows - 2, kRows - 1}));
  const Tensor sums = conv2d(maps, ones({32, kChannels, 1, 1}), {}, {.stride = 31});
  EXPECT_EQ(sums.flatten()[-1].item<float>(), kChannels * (kRows - 1));
}

}  // namespace
}  // namespace oneflow::testing
