// Several threads classify image bytes with one shared model: 07_serving MODEL WEIGHTS IMAGE...
#include <algorithm>
#include <atomic>
#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>
#include <thread>

#include "models/mobilenet_v3.h"
#include "models/swin.h"

namespace flow = oneflow;

namespace {

std::unique_ptr<flow::nn::Module> make_model(const std::string& name) {
  if (name == "swin_t") return std::make_unique<swin::SwinT>();
  if (name == "mobilenet_v3_large") return std::make_unique<mobilenet::MobileNetV3>();
  return std::make_unique<flow::models::ResNet>(flow::models::resnet(name));
}

/// A model in eval mode is only read, so any number of threads may call this at once. A bad request fails alone.
std::string answer(flow::nn::Module& model, const std::string& request) try {
  const flow::NoGrad no_grad;  // Like the thread budget, it belongs to the calling thread.
  const flow::Tensor image = flow::data::preprocess(flow::data::decode_image(std::as_bytes(std::span(request))));
  const auto [chance, index] = flow::max(flow::softmax(model(image.unsqueeze(0))[0], 0), 0);
  return "class " + std::to_string(index.item<int>()) + " with probability " + std::to_string(chance.item<double>());
} catch (const flow::Error& error) {
  return error.what();
}

void serve(flow::nn::Module& model, const std::vector<std::string>& paths) {
  constexpr int kWorkers = 4;
  const int budget = std::max(flow::get_num_threads() / kWorkers, 1);
  std::vector<std::string> answers(paths.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    flow::set_num_threads(budget);
    for (size_t i = next++; i < paths.size(); i = next++) {
      std::ostringstream bytes;  // What a server would get from its socket.
      const bool has_read = static_cast<bool>(bytes << std::ifstream(paths[i], std::ios::binary).rdbuf());
      answers[i] = has_read ? answer(model, bytes.str()) : "the file is empty, or cannot be read";
    }
  };
  std::vector<std::jthread> workers;
  while (workers.size() < kWorkers) workers.emplace_back(work);
  workers.clear();  // Waits for them.
  for (size_t i = 0; i < paths.size(); ++i) std::cout << paths[i] << ": " << answers[i] << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "Usage: 07_serving swin_t|mobilenet_v3_large|resnet50 WEIGHTS|random IMAGE...\n";
    return 2;
  }
  const std::unique_ptr<flow::nn::Module> model = make_model(argv[1]);
  if (std::string_view(argv[2]) != "random") model->load_state_dict(flow::load(argv[2]));
  model->eval();
  serve(*model, {argv + 3, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
