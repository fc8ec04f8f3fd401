#include "pretrained.h"

#include <fmt/core.h>

#include "common/weights.h"
#include "oneflow/core/error.h"

namespace oneflow::tools {
namespace {

int64_t class_count(const StateDict& weights, const std::string& path) {
  if (!weights.contains("fc.weight")) {
    throw CheckpointError(
        fmt::format(R"("{}" has no fc.weight, so it is not a ResNet under torchvision's or timm's names)", path));
  }
  // No ResNet has fewer features, and the bound keeps a small file from asking for a huge model.
  constexpr int64_t kMinFeatures = 512;
  const Shape shape = weights.at("fc.weight").shape();
  if (shape.size() != 2 || shape[0] == 0 || shape[1] < kMinFeatures) {
    throw CheckpointError(
        fmt::format(R"(fc.weight in "{}" has shape {}, not a ResNet's (classes, features))", path, to_string(shape)));
  }
  return shape[0];
}

}  // namespace

models::ResNet load_resnet(const std::string& name, const std::string& path) {
  const StateDict weights = load_weights(path, {"conv1.weight", "layer4.0.conv1.weight", "fc.weight", "fc.bias"});
  models::ResNet model = models::resnet(name, {.num_classes = class_count(weights, path)});
  try {
    model.load_state_dict(weights);
  } catch (CheckpointError& error) {
    error.add_context(fmt::format(R"("{}" does not fit {} (--model chooses another))", path, name));
    throw;
  }
  return model;
}

}  // namespace oneflow::tools
