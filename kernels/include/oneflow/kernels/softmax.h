#pragma once

#include "oneflow/core/internal/local_tensor.h"

namespace oneflow::detail {

struct SoftmaxKernels {
  /// Along the last dim of contiguous floating-point tensors, or its logarithm.
  void (*softmax)(const LocalTensor& x, bool logarithm, const LocalTensor& out);
};

}  // namespace oneflow::detail
