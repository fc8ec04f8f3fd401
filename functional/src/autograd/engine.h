#pragma once

#include "oneflow/functional/internal/node.h"

namespace oneflow::detail {

/// Sends `gradient` down `root` and on to the leaves, on the calling thread.
void run_backward(const Edge& root, const Tensor& gradient, bool retain_graph);

}  // namespace oneflow::detail
