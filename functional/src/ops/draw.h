#pragma once

#include <string_view>

#include "oneflow/functional/tensor.h"

namespace oneflow::detail {

/// The next draw, as a tensor beside `model` that RandomKernels::dropout takes for its key.
Tensor draw_key(std::string_view name, const Tensor& model);

/// Throws ValueError unless `p` is from 0 to 1.
void require_probability(double p);

}  // namespace oneflow::detail
