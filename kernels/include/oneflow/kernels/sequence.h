#pragma once

#include "oneflow/core/internal/local_tensor.h"

namespace oneflow::detail {

/// Kernels whose every result depends on a whole line. The tensors are contiguous and not empty.
struct SequenceKernels {
  /// Along dim 1 of (outer, length, inner), from its end if `reverse`. For int64, float32 and float64; the running sum
  /// has 64 bits.
  void (*cumulative_sum)(const LocalTensor& x, bool reverse, const LocalTensor& out);
  /// The positions that sort the last dim of an int64 or float64 `x`, as many as fit in a row of `out`. Ties keep their
  /// order, and NaN is the largest.
  void (*argsort)(const LocalTensor& x, bool descending, const LocalTensor& out);
};

}  // namespace oneflow::detail
