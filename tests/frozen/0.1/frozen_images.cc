// frozen_images IMAGE.jpg
#include <oneflow/oneflow.h>

#include <filesystem>
#include <iostream>

namespace flow = oneflow;
namespace data = oneflow::data;
namespace fs = std::filesystem;

int main(int argc, char** argv) try {
  if (argc != 2) return 1;
  const fs::path root = fs::temp_directory_path() / "frozen_images";
  for (const char* name : {"cat", "dog"}) {
    fs::create_directories(root / name);
    fs::copy_file(argv[1], root / name / "1.jpg", fs::copy_options::overwrite_existing);
  }

  flow::StateDict wrapped;
  wrapped.nest("module", flow::models::resnet18({.num_classes = 2}).state_dict());
  flow::save(wrapped, root / "wrapped.pth");
  flow::models::ResNet model = flow::models::resnet("resnet18", {.num_classes = 2});
  try {
    model.load_state_dict(flow::load(root / "wrapped.pth"));
    return 2;
  } catch (const flow::CheckpointError&) {
    const auto unwrap = [](flow::CheckpointEntry& entry) { entry.name.erase(0, entry.name.find('.') + 1); };
    model.load_state_dict(flow::load(root / "wrapped.pth", {.hooks = {unwrap}}));
  }
  model.eval();

  const flow::NoGrad no_grad;
  const data::PreprocessOptions steps = {.size = 40, .crop = 32};
  const flow::Tensor alone = model(data::preprocess(data::read_image(argv[1]), steps).unsqueeze(0));
  data::DataLoader loader(data::ImageFolder(root, steps), {.batch_size = 2, .num_workers = 1});
  for (const data::Batch& batch : loader) {
    if (batch.targets.to_vector<int>() != std::vector{0, 1}) return 3;
    return flow::allclose(model(batch.inputs), alone, {.atol = 1e-3}) ? 0 : 4;
  }
  return 5;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 6;
}
