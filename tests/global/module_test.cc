#include "global/support.h"

namespace oneflow::testing {
namespace {

nn::Sequential small_network() {
  manual_seed(3);
  nn::Sequential network(nn::Conv2d(3, 4, 3, {.padding = 1}), nn::BatchNorm2d(4), nn::ReLU(), nn::MaxPool2d(2),
                         nn::Flatten(), nn::Linear(16, 5));
  network.to(float64);
  return network;
}

/// Three steps, before the second of which `move` changes the network and the batch. Gives all its tensors.
Values train(const std::function<void(nn::Module&, Tensor& images, Tensor& labels)>& move) {
  nn::Sequential network = small_network();
  Tensor images = randn({5, 3, 4, 4}, {.dtype = float64});
  Tensor labels = tensor({0, 4, 2, 2, 1});
  optim::SGD optimizer(network.parameters(), {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.01});
  for (int step = 0; step < 3; ++step) {
    if (step == 1) move(network, images, labels);
    optimizer.zero_grad();
    cross_entropy(network(images), labels).backward();
    optimizer.step();
  }
  Values all;
  for (const auto& [name, tensor] : network.state_dict()) std::ranges::copy(whole(tensor), std::back_inserter(all));
  return all;
}

TEST(GlobalModule, TrainsAsOnOneDeviceUnderAnyLayout) {
  const Values expected = train([](nn::Module&, Tensor&, Tensor&) {});
  struct Plan {
    Placement placement;
    SbpList parameters;
    SbpList batch;
  };
  const Placement three("cpu", {3, 1, 2});
  const Placement grid("cpu", {{0, 1}, {2, 3}});
  for (const Plan& plan : {Plan{three, kB, kS0},
                           {three, kS0, kB},
                           {three, kS0, kS0},
                           {three, kS1, kS0},
                           {three, kP, kS0},
                           {grid, {kB, kS0}, {kS0, kB}},
                           {grid, {kB, kB}, {kS0, kS0}}}) {
    spawn(4, [&](int) {
      const Values actual = train([&](nn::Module& network, Tensor& images, Tensor& labels) {
        network.to_global(plan.placement, plan.parameters);
        images = distribute(images, plan.placement, plan.batch);
        labels = distribute(labels, plan.placement, plan.batch);
      });
      EXPECT_THAT(actual, near(expected, 1e-12)) << plan.parameters << " with a batch that is " << plan.batch;
    });
  }
}

// In float64, since in float32 a rounding can flip a ReLU and move these gradients by 1%.
TEST(GlobalModule, ResNetGradientsAreThoseOfOneDevice) {
  const auto gradients = [](bool is_global) {
    manual_seed(0);
    models::ResNet model = models::resnet18();
    nn::Module& stage = model.layer2;
    stage.to(float64);
    Tensor x = randn({5, 64, 6, 6}, {.dtype = float64});
    if (is_global) {
      stage.to_global(Placement::all(), kB);
      x = spread(x, kS0);
    }
    mean(square(stage(x))).backward();
    std::vector<Tensor> all;
    for (const Tensor& parameter : stage.parameters()) all.push_back(parameter.grad().to_local());
    return all;
  };
  const std::vector<Tensor> expected = gradients(false);
  spawn(2, [&](int) {
    const std::vector<Tensor> actual = gradients(true);
    for (size_t i = 0; i < actual.size(); ++i) {
      EXPECT_TRUE(allclose(actual[i], expected[i], {.rtol = 1e-9, .atol = 1e-14})) << "parameter " << i;
    }
  });
}

TEST(GlobalModule, KeepsHandlesAndEachParametersSbp) {
  spawn(2, [](int rank) {
    manual_seed(rank);
    nn::Linear layer(3, 4);
    const Tensor weight = layer.weight;
    const Values first = whole(spread(weight.detach(), kB));
    layer.to_global(Placement::all(),
                    [](const std::string& name, const Tensor&) { return name == "weight" ? kS1 : kB; });
    EXPECT_TRUE(weight.is_same(layer.weight) && weight.is_leaf() && weight.requires_grad());
    EXPECT_EQ(values(weight), first);

    optim::SGD optimizer(layer.parameters(), {.lr = 1});
    sum(layer(spread(ones({2, 3}), kS0))).backward();
    optimizer.step();
    EXPECT_EQ(weight.sbp(), SbpList(kS1));
    EXPECT_EQ(weight.grad().sbp(), SbpList(kS1));
    EXPECT_EQ(layer.bias.sbp(), SbpList(kB));
    EXPECT_THAT(values(weight + 2), near(first, 1e-6));
  });
}

TEST(GlobalModule, IsLeftWholeByABadLayout) {
  spawn(2, [](int) {
    nn::Linear layer(3, 4);
    EXPECT_ERROR(layer.to_global(Placement::all(), [](const std::string&, const Tensor&) { return kS1; }),
                 PlacementError, "'bias'");
    EXPECT_FALSE(layer.weight.is_global());
  });
}

}  // namespace
}  // namespace oneflow::testing
