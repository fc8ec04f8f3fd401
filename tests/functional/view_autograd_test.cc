#include <algorithm>
#include <random>
#include <thread>

#include "oneflow/functional/autograd.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/unary.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

TEST(ViewAutograd, AWriteThroughAViewReachesTheBasesGradient) {
  const Tensor x = leaf({{1, 2}, {3, 4}});
  const Tensor w = leaf({10, 100});
  const Tensor y = x * 1;
  y.select(1, 0).mul_(w);
  EXPECT_EQ(values(y), (Values{10, 2, 300, 4}));
  sum(y).backward();
  EXPECT_EQ(values(x.grad()), (Values{10, 1, 100, 1}));
  EXPECT_EQ(values(w.grad()), (Values{1, 3}));
}

TEST(ViewAutograd, AWriteToTheBaseReachesEarlierViews) {
  const Tensor w = leaf({2, 3});
  const Tensor base = zeros({2});
  const Tensor repeated = base[1].expand({4});
  EXPECT_FALSE(repeated.requires_grad());
  base.add_(w * w);
  sum(repeated).backward();
  EXPECT_EQ(values(w.grad()), (Values{0, 24}));
}

TEST(ViewAutograd, OverwrittenValuesGetNoGradient) {
  const Tensor x = leaf({1, 2, 3});
  const Tensor y = x * 2;
  y[Slice{1}].fill_(0);
  sum(y).backward();
  EXPECT_EQ(values(x.grad()), (Values{2, 0, 0}));
}

TEST(ViewAutograd, AViewMadeUnderNoGradRefusesARecordedWrite) {
  const Tensor y = leaf({1, 2}) * 1;
  const Tensor view = [&] {
    const NoGrad no_grad;
    return y[0];
  }();
  EXPECT_FALSE(view.requires_grad());
  EXPECT_ERROR(view.mul_(2), InplaceError, "a view made under NoGrad");
  EXPECT_EQ(values(y), (Values{1, 2}));
}

TEST(ViewAutograd, AViewThatRequiresGradIsALeafOfItsOwn) {
  const Tensor x = arange(4.0).reshape({2, 2}).requires_grad_();
  sum(x[1] * 3).backward();
  EXPECT_TRUE(x.is_leaf());
  EXPECT_EQ(values(x.grad()), (Values{0, 0, 3, 3}));
}

TEST(ViewAutograd, SetDataLeavesEarlierViewsBehind) {
  const Tensor base = zeros({100});
  const Tensor view = base[99];
  base.set_data(zeros({1}));
  const Tensor w = leaf(5);
  view.add_(w).backward();
  EXPECT_FALSE(base.requires_grad());
  EXPECT_EQ(values(w.grad()), Values{1});
}

/// A seeded program that writes through random views of one tensor, and reads views made before those writes.
Tensor random_program(unsigned seed, const Tensor& x, const Tensor& w) {
  std::mt19937 random(seed);
  const auto below = [&](int64_t bound) { return static_cast<int64_t>(random() % static_cast<uint64_t>(bound)); };
  std::vector<Tensor> views = {seed % 2 == 0 ? x * 1 : x.transpose(0, 2) * 1};
  for (int step = 0; step < 12; ++step) {
    const Tensor view = views[below(std::ssize(views))];
    const int64_t dim = below(view.dim());
    switch (below(8)) {
      case 0: views.push_back(view.transpose(0, dim)); break;
      case 1: views.push_back(view.slice(dim, {below(view.size(dim)), {}, 1 + below(2)})); break;
      case 2: views.push_back(view.select(dim, below(view.size(dim))).unsqueeze(0)); break;
      case 3: views.push_back(view.flatten()); break;
      case 4: view.mul_(w[0]); break;
      case 5: view.add_(sin(view.clone()) * w[1]); break;
      case 6: view.mul_(view); break;
      default: view.copy_(mean(views[below(std::ssize(views))]) * w[1]);
    }
  }
  Tensor loss = zeros({}, {.dtype = float64});
  for (const Tensor& view : views) loss = loss + sum(view * cos(arange(view.numel()).view(view.shape())));
  return loss + sum(w);
}

TEST(ViewAutograd, RandomProgramsAgreeWithFiniteDifferences) {
  constexpr double kStep = 1e-6;
  for (unsigned seed = 0; seed < 300; ++seed) {
    const Tensor x = sin(arange(24, {.dtype = float64})).view({2, 3, 4}).requires_grad_();
    const Tensor w = tensor({0.8, -0.3}, {.dtype = float64, .requires_grad = true});
    random_program(seed, x, w).backward();
    const NoGrad no_grad;
    for (const Tensor& input : {x, w}) {
      for (int64_t i = 0; i < input.numel(); ++i) {
        const Tensor element = input.flatten()[i];
        element.add_(kStep);
        const auto above = random_program(seed, x, w).item<double>();
        element.sub_(2 * kStep);
        const auto beneath = random_program(seed, x, w).item<double>();
        element.add_(kStep);
        ASSERT_NEAR(input.grad().flatten()[i].item<double>(), (above - beneath) / (2 * kStep), 1e-6) << "seed " << seed;
      }
    }
  }
}

TEST(ViewAutograd, AResultThatOnlyItsOpSawAsAViewTakesARecordedWrite) {
  const Tensor w = leaf({1, 2});
  const Tensor y = [] {
    const NoGrad no_grad;
    return max(ones({2, 3}), 1).values;
  }();
  sum(y.add_(w * 3)).backward();
  EXPECT_EQ(values(w.grad()), (Values{3, 3}));
}

TEST(ViewAutograd, SeveralThreadsMayReadViewsThatHaveToCatchUp) {
  const Tensor base = zeros({3000});
  std::vector<Tensor> views(3000);
  for (int64_t i = 0; i < base.numel(); ++i) views[i] = base[i];
  base.requires_grad_();
  const auto read_all = [&] { EXPECT_TRUE(std::ranges::all_of(views, &Tensor::requires_grad)); };
  const std::jthread other(read_all);
  read_all();
}

}  // namespace
}  // namespace oneflow::testing
