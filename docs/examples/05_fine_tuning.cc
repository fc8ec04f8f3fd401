// Fine-tunes a pretrained ResNet18 on a folder of class folders: 05_fine_tuning WEIGHTS FOLDER
#include <oneflow/oneflow.h>

#include <iostream>

namespace flow = oneflow;

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "Usage: " << argv[0] << " WEIGHTS FOLDER\n";
    return 2;
  }
  const flow::data::ImageFolder images(argv[2], flow::data::AugmentOptions());
  flow::data::DataLoader loader(images, {.batch_size = 32, .shuffle = true});

  flow::models::ResNet model = flow::models::resnet18();
  model.load_state_dict(flow::load(argv[1]));
  model.replace_module("fc", flow::nn::Linear(512, std::ssize(images.classes())));

  constexpr int kEpochs = 5;
  flow::optim::AdamW optimizer(model.parameters(), {.lr = 1e-3});
  flow::optim::CosineAnnealingLR schedule(optimizer, kEpochs * loader.size());
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    double total = 0;
    for (const flow::data::Batch& batch : loader) {
      optimizer.zero_grad();
      const flow::Tensor loss = flow::cross_entropy(model(batch.inputs), batch.targets, {.label_smoothing = 0.1});
      loss.backward();
      optimizer.step();
      schedule.step();
      total += loss.item<double>();
    }
    std::cout << "epoch " << epoch << ": loss " << total / static_cast<double>(loader.size()) << '\n';
  }
  flow::save(model.state_dict(), "fine_tuned.safetensors");
}
