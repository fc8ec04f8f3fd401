#include <oneflow/oneflow.h>

#include "support/tensors.h"

namespace oneflow::testing {
namespace {

TEST(ForwardHooks, RunInOrderAndMayReplaceInputAndOutput) {
  nn::ReLU layer;
  Values seen;
  layer.register_forward_pre_hook([](nn::Module&, const Tensor& x) { return x - 2; });
  const HookHandle doubling =
      layer.register_forward_hook([](nn::Module&, const Tensor&, const Tensor& y) { return 2 * y; });
  layer.register_forward_hook([&](nn::Module&, const Tensor& x, const Tensor& y) {
    seen = values(cat({x, y}));
    return Tensor();
  });
  nn::Sequential model(std::move(layer));
  const Tensor x = leaf({1, 5});
  sum(model(x)).backward();
  EXPECT_EQ(seen, Values({-1, 3, 0, 6}));
  EXPECT_EQ(values(x.grad()), Values({0, 2}));
  doubling.remove();
  EXPECT_EQ(values(model(x)), Values({0, 3}));
  EXPECT_ERROR(model.register_forward_hook({}), ValueError, "the forward hook is empty");
}

TEST(ForwardHooks, AHookMayRemoveItself) {
  nn::Identity layer;
  HookHandle handle;
  handle = layer.register_forward_pre_hook([&](nn::Module&, const Tensor& x) {
    handle.remove();
    return x + 1;
  });
  EXPECT_EQ(values(layer(layer(zeros({1})))), Values({1}));
  EXPECT_FALSE(layer.has_forward_hooks());
}

/// Hooks each module of `model` in turn, and expects it to run once without changing the result.
void expect_every_hook_runs(nn::Module& model, const Tensor& x) {
  const NoGrad no_grad;
  const Values expected = values(model(x));
  for (const auto& [name, module] : model.named_modules()) {
    std::vector<Tensor> outputs;
    const HookHandle handle = module->register_forward_hook([&](nn::Module&, const Tensor&, const Tensor& y) {
      outputs.insert(outputs.end(), {y, y.clone()});
      return Tensor();
    });
    EXPECT_THAT(values(model(x)), near(expected, 1e-4)) << name;
    ASSERT_EQ(outputs.size(), 2) << name;
    EXPECT_TRUE(equal(outputs[0], outputs[1])) << name << " was overwritten";
    handle.remove();
  }
}

TEST(ForwardHooks, SeeModulesThatWouldBeFused) {
  for (const bool training : {false, true}) {
    nn::Sequential model(nn::Conv2d(3, 4, 3), nn::BatchNorm2d(4), nn::ReLU());
    model.train(training);
    expect_every_hook_runs(model, randn({2, 3, 5, 5}));
  }
  for (const bool fuse : {false, true}) {
    models::ResNet model = models::resnet18({.fuse = fuse});
    model.eval();
    expect_every_hook_runs(model.layer2, randn({1, 64, 4, 4}));
  }
}

TEST(ForwardHooks, RunOnADataParallelWrapperAndInsideIt) {
  spawn(2, [](int) {
    nn::DistributedDataParallel wrapper(nn::Linear(2, 2));
    int calls = 0;
    for (const auto& [name, module] : wrapper.named_modules()) {
      module->register_forward_pre_hook([&](nn::Module&, const Tensor&) { return ++calls, Tensor(); });
    }
    wrapper(ones({1, 2}));
    EXPECT_EQ(calls, 2);
  });
}

}  // namespace
}  // namespace oneflow::testing
