// docs/examples/02_training.cc for libtorch, to compare compile times.
#include <torch/torch.h>

struct Net : torch::nn::Module {
  torch::nn::Conv2d conv =
      register_module("conv", torch::nn::Conv2d(torch::nn::Conv2dOptions(3, 16, 3).stride(2).padding(1).bias(false)));
  torch::nn::BatchNorm2d norm = register_module("norm", torch::nn::BatchNorm2d(16));
  torch::nn::Linear head = register_module("head", torch::nn::Linear(16 * 4 * 4, 10));

  torch::Tensor forward(const torch::Tensor& x) { return head(torch::relu(norm(conv(x))).flatten(1)); }
};

int main() {
  Net net;
  torch::optim::SGD optimizer(net.parameters(), torch::optim::SGDOptions(0.05).momentum(0.9));
  const torch::Tensor images = torch::randn({10, 3, 8, 8});
  const torch::Tensor labels = torch::arange(10);
  for (int step = 0; step < 50; ++step) {
    optimizer.zero_grad();
    torch::nn::functional::cross_entropy(net.forward(images), labels).backward();
    optimizer.step();
  }
  return torch::equal(net.forward(images).argmax(1), labels) ? 0 : 1;
}
