#pragma once

#include <array>
#include <span>
#include <variant>

#include "oneflow/functional/tensor.h"
#include "oneflow/kernels/optim.h"

namespace oneflow::detail {

/// What an optimiser keeps for one parameter. Each tensor is undefined until a step needs it.
struct ParameterState {
  std::array<Tensor, 2> moments;
  Tensor steps;  ///< A local float32 number, on the device of the parameter or of its shard.
};

/// The rule for a run of parameters.
struct StepGroup {
  size_t count;
  std::variant<SgdParams, AdamParams> rule;
};

/// One fused step for each of `parameters` that has a gradient. Nothing changes if it throws.
void optimizer_step(std::span<const Tensor> parameters, std::span<ParameterState> states,
                    std::span<const StepGroup> groups);

}  // namespace oneflow::detail
