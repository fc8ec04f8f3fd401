#pragma once

#include <cstdint>

#include "oneflow/functional/reduce.h"

// Ties keep their order, and NaN counts as the largest value.

namespace oneflow {

/// The values in order along `dim`, and where each came from.
ONEFLOW_API ValuesAndIndices sort(const Tensor& x, int64_t dim = -1, bool descending = false);
/// The int64 indices of sort.
ONEFLOW_API Tensor argsort(const Tensor& x, int64_t dim = -1, bool descending = false);
/// The `k` largest or smallest values along `dim`, the most extreme first. Throws IndexError if there are fewer.
ONEFLOW_API ValuesAndIndices topk(const Tensor& x, int64_t k, int64_t dim = -1, bool largest = true);

}  // namespace oneflow
