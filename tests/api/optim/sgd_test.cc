#include <oneflow/oneflow.h>

#include <cmath>

#include "support/tensors.h"

namespace oneflow::testing {
namespace {

/// PyTorch's documented algorithm on one number, whose gradient is cos(value).
double reference(double value, const optim::SGDOptions& options, int steps) {
  double velocity = 0;
  for (int step = 0; step < steps; ++step) {
    double grad = std::cos(value) + options.weight_decay * value;
    if (options.momentum != 0) {
      velocity = step == 0 ? grad : options.momentum * velocity + (1 - options.dampening) * grad;
      grad = options.nesterov ? grad + options.momentum * velocity : velocity;
    }
    value -= options.lr * grad;
  }
  return value;
}

TEST(Sgd, FollowsPyTorchsAlgorithm) {
  const std::vector<optim::SGDOptions> variants = {{.lr = 0.1},
                                                   {.lr = 0.1, .momentum = 0.9},
                                                   {.lr = 0.1, .momentum = 0.5, .dampening = 0.3, .weight_decay = 0.2},
                                                   {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.1, .nesterov = true}};
  for (const auto& [dtype, tolerance] : {std::pair{float64, 1e-14}, {float32, 1e-6}, {bfloat16, 4e-2}}) {
    for (const optim::SGDOptions& options : variants) {
      const Tensor start = linspace(-1, 1, 70002, {.dtype = dtype});
      const std::vector<Tensor> parameters = {start.clone().requires_grad_(),
                                              start.clone().view({2, -1}).t().requires_grad_(),
                                              start.clone()[Slice{.step = 700}].requires_grad_()};
      std::vector<Values> expected;
      for (const Tensor& parameter : parameters) {
        for (double& value : expected.emplace_back(values(parameter))) value = reference(value, options, 4);
      }
      optim::SGD optimizer(parameters, options);
      for (int step = 0; step < 4; ++step) {
        optimizer.zero_grad();
        for (const Tensor& parameter : parameters) sum(sin(parameter)).backward();
        optimizer.step();
      }
      for (size_t i = 0; i < parameters.size(); ++i) {
        EXPECT_LT(max(abs(parameters[i].flatten() - tensor(expected[i]))).item<double>(), tolerance) << dtype;
      }
    }
  }
}

TEST(Sgd, SkipsParametersWithoutAGradientAndStartsTheirMomentumLater) {
  const Tensor early = leaf({0});
  const Tensor late = leaf({0});
  optim::SGD optimizer({early, late}, {.lr = 1, .momentum = 0.5, .dampening = 0.5});
  early.backward();
  optimizer.step();
  EXPECT_EQ(values(cat({early, late})), (Values{-1, 0}));
  optimizer.zero_grad();
  optimizer.set_lr(2);
  (early + late).backward();
  optimizer.step();
  EXPECT_EQ(values(cat({early, late})), (Values{-3, -2}));
}

TEST(Sgd, FollowsAModuleThatIsCast) {
  nn::Linear linear(1, 1, {.bias = false});
  nn::init::zeros_(linear.weight);
  optim::SGD optimizer(linear.parameters(), {.lr = 1, .momentum = 0.5});
  linear.weight.backward();
  optimizer.step();
  linear.to(float64);
  optimizer.step();
  EXPECT_EQ(values(linear.weight), Values{-2.5});
}

TEST(Sgd, AStepIsSeenByTheNextForwardPassAndInvalidatesTheLast) {
  nn::Conv2d conv(16, 16, 3, {.bias = false});
  nn::init::ones_(conv.weight);
  optim::SGD optimizer(conv.parameters(), {.lr = 0.5});
  const Tensor x = ones({1, 16, 3, 3}, {.requires_grad = true});
  {
    const NoGrad no_grad;
    EXPECT_THAT(values(conv(x)), near(Values(16, 144), 1e-3));
  }
  const Tensor stale = sum(conv(x));
  sum(conv(x)).backward();
  optimizer.step();
  EXPECT_THAT(values(conv(x)), near(Values(16, 72), 1e-3));
  EXPECT_ERROR(stale.backward(), AutogradError, "that conv2d saved");
}

TEST(Sgd, RefusesBadArguments) {
  const Tensor w = leaf({1});
  EXPECT_ERROR(optim::SGD({}, {}), ValueError, "no parameters");
  EXPECT_ERROR(optim::SGD({w, w}, {}), ValueError, "parameter 1 is given twice");
  EXPECT_ERROR(optim::SGD({w * 2}, {}), ValueError, "parameter 0 is not a leaf");
  EXPECT_ERROR(optim::SGD({w}, {.lr = -1}), ValueError, "lr is -1");
  EXPECT_ERROR(optim::SGD({w}, {.nesterov = true}), ValueError, "nesterov needs a momentum");
}

}  // namespace
}  // namespace oneflow::testing
