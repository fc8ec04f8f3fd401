#include "oneflow/functional/autograd.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/unary.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

using Tensors = std::vector<Tensor>;

/// Gives a * b and a + b.
struct ProductAndSum : autograd::Function {
  std::string name() const override { return "ProductAndSum"; }
  Tensors forward(const Tensors& inputs) override {
    EXPECT_FALSE(is_grad_enabled());
    save_for_backward(inputs);
    return {inputs[0] * inputs[1], inputs[0] + inputs[1]};
  }
  Tensors backward(const Tensors& grads) override {
    const Tensors saved = saved_tensors();
    return {grads[0] * saved[1] + grads[1], needs_input_grad(1) ? grads[0] * saved[0] + grads[1] : Tensor()};
  }
};

struct Custom : autograd::Function {
  using Step = std::function<Tensors(const Tensors&)>;
  Step forward_step;
  Step backward_step;

  Custom(Step forward, Step backward) : forward_step(std::move(forward)), backward_step(std::move(backward)) {}
  Tensors forward(const Tensors& inputs) override { return forward_step(inputs); }
  Tensors backward(const Tensors& grads) override { return backward_step(grads); }
};

Tensors unchanged(const Tensors& tensors) { return tensors; }

TEST(Function, HasSeveralOutputsAndBroadcastInputs) {
  const Tensor a = leaf({1, 2});
  const Tensor b = leaf(3);
  const Tensors outputs = autograd::apply(ProductAndSum(), {a, b});
  sum(outputs[0] + outputs[1] * 10).backward();
  EXPECT_EQ(values(a.grad()), (Values{13, 13}));
  EXPECT_EQ(values(b.grad()), Values{23});
}

TEST(Function, GetsZerosForAnUnusedOutput) {
  const Tensor a = leaf({1, 2});
  sum(autograd::apply(ProductAndSum(), {a, tensor(3.0)})[0]).backward();
  EXPECT_EQ(values(a.grad()), (Values{3, 3}));
}

TEST(Function, RecordsNothingWithoutAnInputThatRequiresGrad) {
  EXPECT_FALSE(autograd::apply(ProductAndSum(), {ones({1}), ones({1})})[0].requires_grad());
}

TEST(Function, ChecksItsSavedTensors) {
  const Tensor b = tensor(3.0);
  const Tensor y = autograd::apply(ProductAndSum(), {leaf(1), b})[0];
  b.add_(1);
  EXPECT_ERROR(y.backward(), AutogradError, "that ProductAndSum saved");
}

TEST(Function, MayReturnItsInput) {
  const Tensor x = leaf({1, 2});
  const Tensor y = autograd::apply(Custom(unchanged, [](const Tensors& grads) { return Tensors{-grads[0]}; }), {x})[0];
  sum(y.mul_(3)).backward();
  EXPECT_TRUE(x.is_leaf());
  EXPECT_EQ(values(x), (Values{1, 2}));
  EXPECT_EQ(values(x.grad()), (Values{-3, -3}));
  const NoGrad no_grad;
  EXPECT_FALSE(autograd::apply(Custom(unchanged, unchanged), {x})[0].requires_grad());
}

TEST(Function, MayRunABackwardPassInsideItsOwn) {
  const Tensor x = leaf({3});
  const auto recompute = [&](const Tensors& grads) {
    const GradMode enabled(true);
    const Tensor again = x.detach().requires_grad_();
    square(again).backward(grads[0]);
    return Tensors{again.grad()};
  };
  (autograd::apply(Custom([](const Tensors& inputs) { return Tensors{square(inputs[0])}; }, recompute), {x})[0] * 2)
      .backward();
  EXPECT_EQ(values(x.grad()), Values{12});
}

TEST(Function, IsToldWhatItDidWrong) {
  const auto run = [](const Custom::Step& forward, const Custom::Step& backward) {
    sum(autograd::apply(Custom(forward, backward), {leaf({1, 2})})[0]).backward();
  };
  EXPECT_ERROR(run(unchanged, [](const Tensors&) { return Tensors{}; }), AutogradError,
               "gave 0 gradients for 1 inputs");
  EXPECT_ERROR(run(unchanged, [](const Tensors&) { return Tensors{ones({3})}; }), AutogradError,
               "gave a gradient of shape (3,) for an input of shape (2,)");
  EXPECT_ERROR(run([](const Tensors& inputs) { return Tensors{inputs[0].mul_(2)}; }, unchanged), InplaceError,
               "changed an input that requires grad");
}

}  // namespace
}  // namespace oneflow::testing
