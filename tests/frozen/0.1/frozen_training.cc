// frozen_training start PATH, or frozen_training resume PATH EXPECTED.
#include <oneflow/oneflow.h>

#include <iostream>

namespace flow = oneflow;
namespace nn = oneflow::nn;
using flow::Tensor;

struct Net : nn::Module {
  nn::Sequential& stem = add_module(
      "stem", nn::Sequential(nn::Conv2d(2, 4, 3, {.padding = 1, .bias = false}), nn::BatchNorm2d(4), nn::GELU()));
  nn::LayerNorm& norm = add_module("norm", nn::LayerNorm(4));
  nn::Linear& head = add_module("head", nn::Linear(4, 3));

  Tensor forward(const Tensor& x) override { return head(norm(flow::mean(stem(x), {2, 3}))); }
};

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  flow::manual_seed(1);
  Net net;
  flow::optim::AdamW optimizer(net.parameters(), {.lr = 0.02, .weight_decay = 0.1});
  flow::optim::CosineAnnealingLR scheduler(optimizer, 10);
  const auto train = [&] {
    const Tensor images = flow::sin(flow::arange(6 * 2 * 5 * 5)).view({6, 2, 5, 5});
    for (int step = 0; step < 3; ++step) {
      optimizer.zero_grad();
      flow::cross_entropy(net(images), flow::arange(6) % 3, {.label_smoothing = 0.1}).backward();
      optimizer.step();
      scheduler.step();
    }
  };

  if (arguments.at(0) == "start") {
    train();
    flow::StateDict state = {{"rng", flow::get_rng_state()}};
    state["next_random"] = flow::rand({4});
    state.nest("model", net.state_dict());
    state.nest("optimizer", optimizer.state_dict());
    state.nest("scheduler", scheduler.state_dict());
    state.metadata()["step"] = 3;
    flow::save(state, arguments.at(1));
    return 0;
  }

  const flow::StateDict saved = flow::load(arguments.at(1));
  net.load_state_dict(saved.nested("model"));
  optimizer.load_state_dict(saved.nested("optimizer"));
  scheduler.load_state_dict(saved.nested("scheduler"));
  flow::manual_seed(2);
  flow::set_rng_state(saved.at("rng"));
  if (saved.integer("step") != 3 || !flow::equal(flow::rand({4}), saved.at("next_random"))) return 1;
  train();
  const flow::StateDict expected = flow::load(arguments.at(2));
  for (const auto& [name, value] : net.state_dict()) {
    if (!flow::allclose(value, expected.at(name), {.rtol = 1e-4, .atol = 1e-5})) throw flow::ValueError(name);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
