#include <thread>

#include "examples/models/mobilenet_v3.h"
#include "examples/models/swin.h"
#include "models/support.h"

namespace oneflow::testing {
namespace {

models::ViT tiny_vit() {
  models::ViT model(
      {.num_classes = 5, .image_size = 12, .patch_size = 4, .width = 16, .depth = 2, .heads = 2, .mlp_width = 24});
  model.load_state_dict(load(data_path("models/vit.safetensors")));
  model.eval();
  return model;
}

TEST(ViT, GivesTheLogitsOfTransformersAtAnySize) {
  models::ViT model = tiny_vit();
  const Tensor images = pattern({2, 3, 12, 21}, 0).to(float32);
  EXPECT_THAT(values(model(images.narrow(3, 0, 12))), near(values(answer("vit.logits")), 1e-5));
  EXPECT_THAT(values(model(images)), near(values(answer("vit.wide")), 1e-5));
}

TEST(ViT, RefusesSizesThatDoNotFit) {
  EXPECT_ERROR(tiny_vit()(ones({1, 3, 3, 12})), ShapeError, "at least 4 pixels a side, but got (1, 3, 3, 12)");
  EXPECT_ERROR(models::ViT({.heads = 7}), ValueError, "768 cannot be split into 7 heads");
  EXPECT_ERROR(models::ViT({.patch_size = 0}), ValueError, "must be positive");
}

TEST(ViT, ManyThreadsShareOneModel) {
  models::ViT model = tiny_vit();
  const Tensor images = pattern({2, 3, 12, 21}, 0).to(float32);
  const Values expected = values(answer("vit.wide"));
  std::vector<std::jthread> threads;
  for (const int budget : {1, 2, 1, 3}) {
    threads.emplace_back([&, budget] {
      set_num_threads(budget);
      const NoGrad no_grad;
      for (int request = 0; request < 20; ++request) EXPECT_THAT(values(model(images)), near(expected, 1e-5));
    });
  }
}

void expect_torchvisions_step(nn::Module&& model, const std::string& name) {
  model.to(float64);
  int64_t salt = 0;
  for (const auto& [key, parameter] : model.named_parameters()) {
    const Tensor noise = pattern(parameter.shape(), salt++);
    const NoGrad no_grad;
    parameter.copy_(parameter.dim() > 1 ? noise * std::sqrt(3.0 / static_cast<double>(parameter[0].numel()))
                                        : noise / 4 + (key.ends_with("weight") ? 1 : 0));
  }
  const Tensor logits = model(pattern({2, 3, 60, 37}, -1));
  EXPECT_THAT(values(logits), near(values(answer(name + ".logits")), 1e-6));
  cross_entropy(logits, arange(2)).backward();
  std::vector<Tensor> norms;
  for (const Tensor& parameter : model.parameters()) norms.push_back(sqrt(sum(square(parameter.grad()))));
  EXPECT_TRUE(allclose(stack(norms), answer(name + ".gradient_norms"), {.rtol = 1e-6, .atol = 1e-9}));
}

TEST(Ports, SwinTrainsAsTorchvisionsDoes) { expect_torchvisions_step(swin::SwinT(10, 0), "swin"); }
TEST(Ports, MobileNetTrainsAsTorchvisionsDoes) { expect_torchvisions_step(mobilenet::MobileNetV3(10, 0), "mobilenet"); }

}  // namespace
}  // namespace oneflow::testing
