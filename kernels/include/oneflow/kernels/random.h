#pragma once

#include <cstdint>

#include "oneflow/core/internal/context.h"
#include "oneflow/core/internal/local_tensor.h"
#include "oneflow/kernels/shard.h"

namespace oneflow::detail {

/// `out` is contiguous, and each of its elements depends only on the draw and on its position in the whole tensor.
struct RandomKernels {
  void (*uniform)(RandomDraw, double low, double high, const ShardPosition&, const LocalTensor& out);
  void (*normal)(RandomDraw, double mean, double std, const ShardPosition&, const LocalTensor& out);
  /// On [low, high), into int64.
  void (*integers)(RandomDraw, int64_t low, int64_t high, const ShardPosition&, const LocalTensor& out);
  /// 0 to its size - 1 in random order, into int64.
  void (*permutation)(RandomDraw, const LocalTensor& out);
};

}  // namespace oneflow::detail
