#pragma once

#include <memory>
#include <span>

#include "oneflow/core/internal/local_tensor.h"

namespace oneflow::detail {

/// Tensors of one shape and floating dtype, with any strides.
struct SgdOperands {
  const LocalTensor* parameter;
  const LocalTensor* grad;
  const LocalTensor* velocity;  ///< Null without momentum.
  bool is_first_step;           ///< The velocity holds nothing yet, and starts as the gradient.
};

struct SgdParams {
  std::shared_ptr<const double> lr;  ///< A captured step reads it again on each replay.
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

struct OptimKernels {
  /// Updates every parameter and velocity in one pass over them.
  void (*sgd)(const SgdParams&, std::span<const SgdOperands>);
};

}  // namespace oneflow::detail
