// Loads GPT-2 from a checkpoint of Hugging Face's, or from one that gpt2::Model saved.
#pragma once

#include <algorithm>

#include "gpt2.h"

namespace gpt2 {

/// `state` under the names of Model. Hugging Face keeps weights as (inputs, outputs), and q, k and v as one.
inline flow::StateDict converted(const flow::StateDict& state) {
  flow::StateDict ours;
  for (const auto& [stored, value] : state) {
    const std::string key = stored.starts_with("transformer.") ? stored.substr(stored.find('.') + 1) : stored;
    if (key.ends_with(".attn.bias") || key.ends_with(".attn.masked_bias") || key == "lm_head.weight") continue;
    const auto renames = [&](const std::string& theirs, const std::vector<std::string>& layers) {
      const size_t at = key.find(theirs);
      if (at == std::string::npos) return false;
      const std::vector<Tensor> parts = flow::chunk(value.t(), std::ssize(layers));
      for (size_t i = 0; i < parts.size(); ++i) ours[std::string(key).replace(at, theirs.size(), layers[i])] = parts[i];
      return true;
    };
    if (renames("attn.c_attn", {"query", "key", "value"}) || renames("attn.c_proj", {"merge"})) continue;
    if (!renames("mlp.c_fc", {"widen"}) && !renames("mlp.c_proj", {"narrow"})) ours[key] = value;
  }
  return ours;
}

/// The sizes come from the weights. Every published GPT-2 has heads of size 64.
inline Model load(const std::string& path, int64_t head_size = 64) {
  const flow::StateDict state = converted(flow::load(path));
  const Tensor& tokens = state.at("wte.weight");
  Config config = {tokens.size(0), state.at("wpe.weight").size(0), tokens.size(1), 0,
                   std::max<int64_t>(tokens.size(1) / head_size, 1)};
  while (state.contains("h." + std::to_string(config.depth) + ".ln_1.weight")) ++config.depth;
  Model model(config);
  model.load_state_dict(state);
  return model;
}

}  // namespace gpt2
