// The library's side of the checkpoint checks and timings that run beside PyTorch.
//
//   checkpoint_probe FILE      loads it, and prints as JSON the time, the tensors' bytes and the growth of peak memory
//   checkpoint_probe IN OUT    resumes the training run of tests/codegen/checkpoints.py for one step
#include <oneflow/oneflow.h>

#include <chrono>
#include <fstream>
#include <iostream>

namespace {

using namespace oneflow;

// Not getrusage, whose figure is at least that of the Python that started this program.
int64_t peak_resident_bytes() {
  std::ifstream status("/proc/self/status");
  int64_t kibibytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";) {
  }
  status >> kibibytes;
  return kibibytes * 1024;
}

void time_load(const char* path) {
  const int64_t before = peak_resident_bytes();
  const auto start = std::chrono::steady_clock::now();
  const StateDict state = load(path);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  int64_t bytes = 0;
  for (const auto& [name, tensor] : state) bytes += tensor.numel() * static_cast<int64_t>(itemsize(tensor.dtype()));
  std::cout << R"({"ms":)" << time.count() << R"(,"bytes":)" << bytes << R"(,"growth":)"
            << peak_resident_bytes() - before << "}\n";
}

void resume(const char* input, const char* output) {
  nn::Sequential model(nn::Linear(3, 4), nn::BatchNorm1d(4), nn::Linear(4, 2));
  model.to(float64);
  optim::SGD sgd(model.parameters());
  optim::SequentialLR scheduler(sgd, {optim::LinearLR(sgd), optim::CosineAnnealingLR(sgd, 1)}, {1});
  const StateDict saved = load(input);
  model.load_state_dict(saved.nested("model"));
  sgd.load_state_dict(saved.nested("optimizer"));
  scheduler.load_state_dict(saved.nested("scheduler"));
  sum(square(model(saved.at("inputs")))).backward();
  sgd.step();
  scheduler.step();
  StateDict state = {{"inputs", saved.at("inputs")}};
  state.nest("model", model.state_dict());
  state.nest("optimizer", sgd.state_dict());
  state.nest("scheduler", scheduler.state_dict());
  save(state, output);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) throw std::invalid_argument("usage: checkpoint_probe FILE, or IN OUT");
  argc == 2 ? time_load(argv[1]) : resume(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
