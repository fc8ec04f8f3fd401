#pragma once

#include "oneflow/kernels/reduce.h"

namespace oneflow::detail::cpu {

void find_extreme(ReduceOp op, const LocalTensor& x, int dim, const LocalTensor& out);

}  // namespace oneflow::detail::cpu
