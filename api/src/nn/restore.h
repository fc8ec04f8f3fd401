#pragma once

#include "oneflow/functional/tensor.h"

namespace oneflow::detail {

/// Overwrites `target` with a saved `value` of its shape, whatever their dtypes, devices and layouts. If either is
/// global, every rank of the world calls it. Call it under NoGrad.
void restore(const Tensor& target, const Tensor& value);

}  // namespace oneflow::detail
