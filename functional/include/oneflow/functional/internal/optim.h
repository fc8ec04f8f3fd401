#pragma once

#include <memory>
#include <span>

#include "oneflow/functional/tensor.h"

namespace oneflow::detail {

struct SgdRule {
  std::shared_ptr<const double> lr;
  double momentum;
  double dampening;
  double weight_decay;
  bool nesterov;
};

/// One fused step for each of `parameters` that has a gradient. With momentum, the undefined `velocities` of those are
/// created. Nothing changes if it throws.
void sgd_step(std::span<const Tensor> parameters, std::span<Tensor> velocities, const SgdRule& rule);

}  // namespace oneflow::detail
