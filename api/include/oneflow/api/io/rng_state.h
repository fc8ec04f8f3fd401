#pragma once

#include "oneflow/functional/tensor.h"

namespace oneflow {

/// Where the calling rank's random numbers stand, on every device and for global tensors, as a small int64 tensor.
ONEFLOW_API Tensor get_rng_state();

/// Makes them go on from there. Throws ValueError for anything that get_rng_state did not give.
ONEFLOW_API void set_rng_state(const Tensor& state);

}  // namespace oneflow
