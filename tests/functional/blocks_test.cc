// The kernels that walk tensors in blocks, on random shapes and strides, against loops over indices.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "oneflow/functional/binary.h"
#include "oneflow/functional/creation.h"
#include "oneflow/functional/reduce.h"

namespace oneflow::testing {
namespace {

using Values = std::vector<double>;

/// A view of three dims, and its values in row-major order.
struct Sample {
  Tensor tensor;
  Values values;
};

class Blocks : public ::testing::Test {
 protected:
  int64_t one_of(std::initializer_list<int64_t> choices) { return choices.begin()[random_() % choices.size()]; }
  DType any_dtype() { return std::array{uint8, int16, int64, float16, bfloat16, float32, float64}[random_() % 7]; }

  /// Sizes on both sides of every vector, tile and chunk.
  Shape any_shape() {
    while (true) {
      const auto size = [&] { return one_of({1, 2, 3, 11, 16, 49, 64, 67, 130, 300, 513, 1100, 4200}); };
      if (const Shape shape = {size(), size(), size()}; shape.numel() < 100000) return shape;
    }
  }

  /// Small integers, which every dtype holds and sums exactly. Dims come in any order, with gaps or repeated.
  Sample any_view(const Shape& shape, DType dtype, bool may_repeat) {
    std::array order = {0, 1, 2};
    std::ranges::shuffle(order, random_);
    Strides strides = {0, 0, 0};
    int64_t span = one_of({1, 1, 1, 2});
    for (const int dim : order) {
      if (may_repeat && random_() % 3 == 0) continue;
      strides[dim] = span;
      span = span * shape[dim] + one_of({0, 0, 3});
    }
    Values memory(span);
    for (double& value : memory) value = static_cast<double>(random_() % 2000 == 0 ? 9 + random_() % 3 : random_() % 8);
    const Tensor stored = from_blob(memory.data(), {span}).to(dtype).clone();
    Sample sample = {from_blob(stored.data_ptr(), dtype, shape, {.strides = strides, .on_release = [stored] {}}), {}};
    for (int64_t i = 0; i < shape[0]; ++i) {
      for (int64_t j = 0; j < shape[1]; ++j) {
        for (int64_t k = 0; k < shape[2]; ++k)
          sample.values.push_back(memory[i * strides[0] + j * strides[1] + k * strides[2]]);
      }
    }
    return sample;
  }

  static std::string describe(const Tensor& x) {
    return to_string(x.dtype()) + to_string(x.shape()) + " by " + to_string(x.strides());
  }

 private:
  std::mt19937_64 random_{7};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

TEST_F(Blocks, CopiesAndAdds) {
  for (int round = 0; round < 400; ++round) {
    const Shape shape = any_shape();
    const DType dtype = any_dtype();
    const auto [a, a_values] = any_view(shape, dtype, true);
    const auto [b, b_values] = any_view(shape, round % 2 == 0 ? dtype : uint8, true);
    const Tensor target = any_view(shape, round % 3 == 0 ? float32 : dtype, false).tensor;
    SCOPED_TRACE(describe(a) + ", " + describe(b) + " into " + describe(target));
    Values sums(a_values.size());
    std::ranges::transform(a_values, b_values, sums.begin(), std::plus());
    ASSERT_TRUE(target.copy_(a).to_vector<double>() == a_values);
    ASSERT_TRUE(target.add_(b).to_vector<double>() == sums);
    ASSERT_TRUE((a + b).to_vector<double>() == sums);
  }
}

TEST_F(Blocks, Reduces) {
  for (int round = 0; round < 400; ++round) {
    const Shape shape = any_shape();
    const auto [x, values] = any_view(shape, any_dtype(), round % 4 == 0);
    const int64_t mask = one_of({1, 2, 4, 1, 2, 4, 3, 5, 6, 7});
    SCOPED_TRACE(describe(x) + " over mask " + std::to_string(mask));
    Dims dims;
    Shape kept = shape;
    for (int dim = 0; dim < 3; ++dim) {
      if ((mask >> dim & 1) == 0) continue;
      dims.push_back(dim);
      kept[dim] = 1;
    }
    Values sums(kept.numel());
    Values largest(kept.numel(), -1);
    Values positions(kept.numel());
    for (int64_t flat = 0; flat < shape.numel(); ++flat) {
      const std::array index = {flat / shape[2] / shape[1], flat / shape[2] % shape[1], flat % shape[2]};
      const int64_t out = (index[0] % kept[0] * kept[1] + index[1] % kept[1]) * kept[2] + index[2] % kept[2];
      sums[out] += values[flat];
      if (values[flat] > largest[out]) positions[out] = static_cast<double>(index[dims[0]]);
      largest[out] = std::max(largest[out], values[flat]);
    }
    const Tensor total = sum(x, dims);
    ASSERT_TRUE(total.to_vector<double>() == from_blob(sums.data(), kept).to(total.dtype()).to_vector<double>());
    ASSERT_TRUE(amax(x, dims).to_vector<double>() == largest);
    ASSERT_TRUE(dims.size() > 1 || argmax(x, dims[0]).to_vector<double>() == positions);
  }
}

TEST_F(Blocks, TheFirstNanIsTheExtremeOfALongRowOrColumn) {
  const Tensor x = arange(3000, {.dtype = float32}).view({3, 1000});
  for (const int64_t column : {700, 900}) x[1][column].fill_(NAN);
  for (const DType dtype : {float16, float64}) {
    EXPECT_EQ(argmin(x.to(dtype), 1).to_vector<double>(), (Values{0, 700, 0}));
    EXPECT_EQ(argmin(x.to(dtype).t().contiguous(), 0).to_vector<double>(), (Values{0, 700, 0}));
  }
}

}  // namespace
}  // namespace oneflow::testing
