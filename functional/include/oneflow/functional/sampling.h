#pragma once

#include <cstdint>

#include "oneflow/functional/tensor.h"

// Random ops on a tensor. A seed gives the same results under any thread count, layout or sharding.

namespace oneflow {

/// When `training`, zeroes each element with probability `p` and divides the others by 1 - p. No mask is kept for
/// backward, which draws it again. Throws ValueError unless `p` is from 0 to 1.
ONEFLOW_API Tensor dropout(const Tensor& x, double p = 0.5, bool training = true);

/// `num_samples` int64 positions in each row of `weights`, (C) or (N, C), with chances in proportion to them. It reads
/// the values, and throws ValueError for a negative or infinite weight, NaN, or too few positive ones.
ONEFLOW_API Tensor multinomial(const Tensor& weights, int64_t num_samples, bool replacement = false);

}  // namespace oneflow
