// Runs ResNet50 on weights and inputs from files, for parity.py to compare with PyTorch.
//
//   resnet_probe WEIGHTS INPUTS OUTPUT
//
// Without "labels" among the inputs it saves the logits of "images". With them it takes "steps" steps of SGD at "lr",
// and saves every step's gradients.
#include <oneflow/oneflow.h>

#include <iostream>

namespace {

using namespace oneflow;

StateDict run(models::ResNet& model, const StateDict& inputs) {
  if (!inputs.contains("labels")) {
    const NoGrad no_grad;
    model.eval();
    return {{"logits", model(inputs.at("images"))}};
  }
  StateDict results;
  optim::SGD optimizer(model.parameters(), {.lr = inputs.at("lr").item<double>(), .momentum = 0.9});
  for (int step = 0; step < inputs.at("steps").item<int>(); ++step) {
    optimizer.zero_grad();
    cross_entropy(model(inputs.at("images")), inputs.at("labels")).backward();
    optimizer.step();
    for (const auto& [name, parameter] : model.named_parameters())
      results[std::to_string(step) + "." + name] = parameter.grad();
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) throw std::invalid_argument("usage: resnet_probe WEIGHTS INPUTS OUTPUT");
  models::ResNet model = models::resnet50();
  model.load_state_dict(load(argv[1]));
  save(run(model, load(argv[2])), argv[3]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
