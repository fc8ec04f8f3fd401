// Runs ResNet50 on weights and inputs from files, for parity.py to compare with PyTorch.
//
//   resnet_probe WEIGHTS INPUTS OUTPUT [global | ddp]
//
// Without "labels" among the inputs it saves the logits of "images". With them it takes "steps" steps of SGD at "lr",
// and saves every step's gradients. A fourth argument shares the batch between two ranks in that way.
#include <oneflow/oneflow.h>

#include <iostream>

namespace {

using namespace oneflow;

StateDict run(nn::Module& model, const StateDict& parameters, const StateDict& inputs) {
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
    for (const auto& [name, parameter] : parameters)
      results[std::to_string(step) + "." + name] = parameter.grad().to_local().clone();
  }
  return results;
}

StateDict run_on_ranks(models::ResNet model, StateDict inputs, std::string_view way) {
  const StateDict parameters = model.named_parameters();
  for (const char* name : {"images", "labels"}) {
    const Tensor batch = distribute(inputs.at(name), Placement::all(), sbp::split(0));
    inputs[name] = way == "global" ? batch : batch.to_local();
  }
  if (way == "global") {
    model.to_global(Placement::all(), sbp::broadcast);
    return run(model, parameters, inputs);
  }
  if (way != "ddp") throw std::invalid_argument("the fourth argument is global or ddp");
  nn::DistributedDataParallel wrapper(std::move(model));
  return run(wrapper, parameters, inputs);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4 && argc != 5) throw std::invalid_argument("usage: resnet_probe WEIGHTS INPUTS OUTPUT [global | ddp]");
  spawn(argc == 5 ? 2 : 1, [&](int rank) {
    models::ResNet model = models::resnet50();
    model.load_state_dict(load(argv[1]));
    const StateDict inputs = load(argv[2]);
    model.to(inputs.at("images").dtype());
    const StateDict results =
        argc == 5 ? run_on_ranks(std::move(model), inputs, argv[4]) : run(model, model.named_parameters(), inputs);
    if (rank == 0) save(results, argv[3]);
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
