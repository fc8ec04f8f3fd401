#include <thread>

#include "oneflow/core/memory.h"
#include "oneflow/functional/autograd.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/unary.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

TEST(Autograd, AddsUpEveryPathAndEveryPass) {
  const Tensor x = leaf({2, 3});
  const Tensor squared = x * x;
  sum(squared * x + squared + x).backward();
  EXPECT_EQ(values(x.grad()), (Values{17, 34}));  // 3x^2 + 2x + 1
  sum(x).backward();
  EXPECT_EQ(values(x.grad()), (Values{18, 35}));
  x.zero_grad();
  EXPECT_FALSE(x.grad().defined());
}

TEST(Autograd, GivesEachLeafAGradientOfItsOwn) {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf({3, 4});
  const Tensor seed = tensor({1.0, 10.0});
  (a + b).backward(seed);
  a.grad().mul_(2);
  (a + b).backward(seed);
  EXPECT_EQ(values(a.grad()), (Values{3, 30}));
  EXPECT_EQ(values(b.grad()), (Values{2, 20}));
  EXPECT_EQ(values(seed), (Values{1, 10}));
}

TEST(Autograd, GivesAGradientItsLeafsLayoutAndDtype) {
  const Tensor w = ones({2, 3, 4, 5}, {.dtype = bfloat16}).contiguous(MemoryFormat::channels_last).requires_grad_();
  sum(w * ones({6, 1, 1, 1, 1}, {.dtype = float64})).backward();
  EXPECT_EQ(w.grad().strides(), w.strides());
  EXPECT_EQ(w.grad().dtype(), bfloat16);
  EXPECT_EQ(values(w.grad()), Values(120, 6));
}

TEST(Autograd, StopsAtDetachAndUnderNoGrad) {
  const Tensor x = leaf({3});
  (x * x.detach()).backward();
  EXPECT_EQ(values(x.grad()), Values{3});
  const NoGrad no_grad;
  EXPECT_FALSE((x * 2).requires_grad());
  std::jthread([&] { EXPECT_TRUE((x * 2).requires_grad()); }).join();
  const GradMode enabled(true);
  EXPECT_TRUE((x * 2).requires_grad());
}

TEST(Autograd, SkipsALeafFrozenSinceTheForwardPass) {
  const Tensor a = leaf({2});
  const Tensor b = leaf({3});
  const Tensor y = a * b;
  a.requires_grad_(false);
  y.backward();
  EXPECT_FALSE(a.grad().defined());
  EXPECT_EQ(values(b.grad()), Values{2});
}

TEST(Autograd, RefusesWhatHasNoGradient) {
  EXPECT_ERROR(ones({1}).backward(), AutogradError, "backward: the tensor does not require grad");
  EXPECT_ERROR(leaf({1, 2}).backward(), AutogradError, "shape (2,) needs a gradient");
  EXPECT_ERROR(leaf({1, 2}).backward(ones({3})), ShapeError, "shape (3,) does not fit a tensor of shape (2,)");
  EXPECT_ERROR(arange(2).requires_grad_(), DTypeError, "this one is int64");
  EXPECT_ERROR((leaf({1}) * 2).requires_grad_(false), AutogradError, "only a leaf");
  EXPECT_ERROR(leaf({1}).set_grad(ones({1}, {.dtype = float64})), DTypeError,
               "float64 gradient does not fit a float32");
}

TEST(Autograd, GoesThroughAGraphAgainOnlyIfItWasRetained) {
  const Tensor x = leaf({3});
  const Tensor y = x * x;
  y.backward({}, {.retain_graph = true});
  y.backward();
  EXPECT_ERROR(y.backward(), AutogradError, "freed what mul had saved");
  EXPECT_EQ(values(x.grad()), Values{12});
}

TEST(Autograd, NamesTheOpWhoseSavedTensorWasChanged) {
  const std::vector<std::function<void(const Tensor&)>> writes = {
      [](const Tensor& y) { y.add_(1); },
      [](const Tensor& y) { y[0].zero_(); },
      [](const Tensor& y) { y.detach().t().mul_(2); },
  };
  for (const auto& write : writes) {
    const Tensor x = leaf({1, 2});
    const Tensor bystander = leaf({1});
    const Tensor y = x + 1;
    const Tensor loss = sum(sin(y)) + bystander;
    write(y);
    EXPECT_ERROR(loss.backward(), AutogradError, "that sin saved for its gradient has since been modified");
    EXPECT_FALSE(bystander.grad().defined());
  }
}

TEST(Autograd, AllowsChangingWhatNoGradientReads) {
  const Tensor x = leaf({1, 2});
  const Tensor y = x + 1;
  const Tensor loss = sum(y * tensor({3.0, 4.0}));
  y.zero_();
  loss.backward();
  EXPECT_EQ(values(x.grad()), (Values{3, 4}));
}

TEST(Autograd, FreesInPlaceChainsWithTheirTensor) {
  const Tensor w = leaf({1, 2});
  const size_t before = memory_stats().allocated_bytes;
  {
    const Tensor total = w * 1;
    for (int step = 0; step < 100; ++step) {
      total.add_(total * w).tanh_();
      total[0].mul_(total[1]);
    }
    EXPECT_GT(memory_stats().allocated_bytes, before);
  }
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

TEST(Autograd, RunsAndDropsAChainOf100000Ops) {
  const Tensor x = leaf({1});
  for (const bool run : {true, false}) {
    Tensor y = x;
    for (int step = 0; step < 100000; ++step) y = step % 2 == 0 ? y * -1 : y.view({1});
    if (run) y.backward();
  }
  EXPECT_EQ(values(x.grad()), Values{1});
}

TEST(Autograd, AccumulatesPassesFromSeveralThreads) {
  const Tensor w = leaf({0, 0});
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int pass = 0; pass < 500; ++pass) sum(w * 2).backward();
      });
    }
  }
  EXPECT_EQ(values(w.grad()), (Values{4000, 4000}));
}

TEST(Autograd, NothingDoneToAGradientGivesItAHistoryOrAnotherShape) {
  const size_t before = memory_stats().allocated_bytes;
  {
    const Tensor w = leaf({10});
    (w * 1).backward({.retain_graph = true});
    w.grad().add_(w, 0.5);
    w.grad().set_data(zeros({3}));
    EXPECT_FALSE(w.grad().requires_grad());
    EXPECT_EQ(values(w.grad()), Values{6});
  }
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

}  // namespace
}  // namespace oneflow::testing
