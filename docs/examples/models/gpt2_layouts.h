// Spreads GPT-2 over ranks. Only the placement and SBP of parameters and inputs differ between the layouts.
#pragma once

#include "gpt2.h"

namespace gpt2 {

enum class Layout : uint8_t {
  data,      ///< Each rank has the whole model, and a share of the batch.
  tensor,    ///< Each rank has a share of every block's heads and hidden units, and the whole batch.
  grid,      ///< Both: data-parallel over two groups, each tensor-parallel.
  pipeline,  ///< Each rank has some of the blocks.
};

/// A layer that is split by its outputs feeds one that is split by its inputs, which leaves a partial sum.
inline flow::Sbp tensor_parallel(const std::string& name) {
  const auto is_in = [&](const char* layer) { return name.find(layer) != std::string::npos; };
  if (is_in(".query.") || is_in(".key.") || is_in(".value.") || is_in(".widen.")) return flow::sbp::split(0);
  return is_in(".merge.weight") || is_in(".narrow.weight") ? flow::sbp::split(1) : flow::sbp::broadcast;
}

/// Spreads `model` over the world, and returns the SBP for its inputs, on the placement of `model.wte.weight`.
inline flow::SbpList spread(Model& model, Layout layout, flow::DeviceType device = flow::DeviceType::cpu) {
  using flow::sbp::broadcast;
  const int ranks = flow::distributed::get_world_size();
  const flow::Placement world = flow::Placement::all(device);
  if (layout == Layout::data) {
    model.to_global(world, broadcast);
    return flow::sbp::split(0);
  }
  if (layout == Layout::tensor) {
    model.to_global(world, [](const std::string& name, const Tensor&) { return tensor_parallel(name); });
    return broadcast;
  }
  if (layout == Layout::grid) {
    std::vector<std::vector<int>> groups(2);
    for (int rank = 0; rank < ranks; ++rank) groups[2 * rank / ranks].push_back(rank);
    model.to_global(flow::Placement(device, groups), [](const std::string& name, const Tensor&) {
      return flow::SbpList{broadcast, tensor_parallel(name)};
    });
    return {flow::sbp::split(0), broadcast};
  }
  const auto stage = [&](int64_t rank) { return flow::Placement(device, static_cast<int>(rank)); };
  for (nn::Module* ends : std::initializer_list<nn::Module*>{&model.wte, &model.wpe, &model.ln_f})
    ends->to_global(stage(0), broadcast);
  for (int64_t layer = 0; layer < model.config.depth; ++layer) {
    model.blocks[layer]->to_global(stage(layer * ranks / model.config.depth), broadcast);
  }
  return broadcast;
}

}  // namespace gpt2
