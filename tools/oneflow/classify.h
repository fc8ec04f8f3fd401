#pragma once

#include <oneflow/oneflow.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model_card.h"

namespace oneflow::tools {

struct ClassifyOptions {
  std::string weights;
  ModelCard card = {"resnet50"};                    ///< What the flags say.
  std::function<ModelCard(ModelCard)> apply_flags;  ///< To the weights' own card, or to their model's usual one.
  std::optional<std::string> labels;
  std::optional<std::string> logits;
  std::vector<std::string> images;
  data::DecodeOptions decode;
  std::string device = "auto";
  std::optional<int> threads;
};

/// Prints the likeliest classes of each image. It stops at the first failure, and saves logits only if there is none.
void classify(const ClassifyOptions& options);

}  // namespace oneflow::tools
