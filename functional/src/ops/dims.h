#pragma once

#include "oneflow/core/internal/check.h"
#include "oneflow/kernels/reduce.h"

namespace oneflow::detail {

/// `dims` of a tensor with `count` of them, or all if it is empty. Throws IndexError, or ValueError for a repeat.
inline DimSet dim_set(const Dims& dims, int count) {
  if (dims.empty()) return {(1U << count) - 1};
  DimSet set;
  for (const int64_t given : dims) {
    const int dim = wrap_dim(given, count);
    require<ValueError>(!set.contains(dim), "dim {} appears twice in {}", dim, dims);
    set.insert(dim);
  }
  return set;
}

/// Like wrap_dim, for ops that need the dim to exist.
inline int existing_dim(int64_t dim, int count) {
  require<IndexError>(count > 0, "a 0-dim tensor has no dim {}", dim);
  return wrap_dim(dim, count);
}

}  // namespace oneflow::detail
