#include "oneflow/functional/autograd.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/unary.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

using ::testing::ElementsAre;

TEST(Hooks, SeeAndReplaceAGradientUntilRemoved) {
  const Tensor x = leaf({1, 2});
  const HookHandle handle = x.register_hook([](const Tensor& gradient) { return gradient * 10; });
  Values seen;
  x.register_hook([&](const Tensor& gradient) {
    seen = values(gradient);
    return Tensor();
  });
  sum(x * 2 + x).backward();
  EXPECT_EQ(seen, (Values{30, 30}));
  handle.remove();
  sum(x).backward();
  EXPECT_EQ(values(x.grad()), (Values{31, 31}));
}

TEST(Hooks, CannotChangeAGradientsShape) {
  const Tensor y = leaf({1, 2}) * 2;
  y.register_hook([](const Tensor& gradient) { return gradient[0]; });
  EXPECT_ERROR(sum(y).backward(), AutogradError, "a hook turned a float32 gradient of shape (2,)");
  EXPECT_TRUE(is_grad_enabled());
}

TEST(Hooks, RetainGradFollowsATensorThroughInPlaceOps) {
  const Tensor y = leaf({1}) * 2;
  y.retain_grad();
  y.mul_(3);
  (y * 5).backward();
  EXPECT_EQ(values(y.grad()), Values{5});
}

TEST(Hooks, GradientsAreReadyOnceEachAndLastLayerFirstThenCallbacksRun) {
  const Tensor first = leaf({2});
  const Tensor second = leaf({3});
  const Tensor unused = leaf({4});
  std::vector<std::string> events;
  const auto log_when_ready = [&](const Tensor& tensor, const std::string& name) {
    tensor.register_grad_ready_hook([&events, name](const Tensor& grad) {
      events.push_back(name + " " + std::to_string(grad.item<int>()));
      autograd::queue_callback([&events, name] { events.push_back("after " + name); });
    });
  };
  log_when_ready(first, "first");
  log_when_ready(second, "second");
  log_when_ready(unused, "unused");
  const Tensor hidden = first * first;
  hidden.register_hook([&](const Tensor&) {
    events.emplace_back("hidden");
    return Tensor();
  });
  (hidden * second + second).backward();
  EXPECT_THAT(events, ElementsAre("second 5", "hidden", "first 12", "after second", "after first"));
}

TEST(Hooks, ACallbackNeedsARunningPass) {
  EXPECT_ERROR(autograd::queue_callback([] {}), AutogradError, "no backward pass is running");
}

TEST(GradBuffer, ReceivesGradientsAndSurvivesZeroGrad) {
  const Tensor bucket = full({4}, -1.0);
  const Tensor w = leaf({1, 2});
  w.set_grad_buffer(bucket[Slice{1, 3}]);
  EXPECT_FALSE(w.grad().defined());
  sum(w * 2).backward();
  sum(w * 3).backward();
  EXPECT_EQ(values(bucket), (Values{-1, 5, 5, -1}));
  w.zero_grad();
  EXPECT_FALSE(w.grad().defined());
  sum(w * w).backward();
  EXPECT_EQ(values(bucket), (Values{-1, 2, 4, -1}));
  bucket.div_(2);
  EXPECT_EQ(values(w.grad()), (Values{1, 2}));
}

TEST(GradBuffer, TakesOverAnExistingGradientAndMustFit) {
  const Tensor w = leaf({1, 2});
  sum(w * 7).backward();
  EXPECT_ERROR(w.set_grad_buffer(zeros({3})), ShapeError, "set_grad_buffer: a gradient of shape (3,)");
  const Tensor buffer = zeros({2});
  w.set_grad_buffer(buffer);
  EXPECT_EQ(values(buffer), (Values{7, 7}));
  EXPECT_EQ(w.grad().data_ptr(), buffer.data_ptr());
}

}  // namespace
}  // namespace oneflow::testing
