#pragma once

#include "cpu/elementwise/map.h"

// Ops that the C library does an element at a time, a vector at a time. The row has no function for any other op, or
// where the CPU or the C library lacks what it takes.

namespace oneflow::detail::cpu {

/// Through glibc's libmvec. Each element gets the same bits wherever it lies in its row.
MapRow vector_math_row(UnaryOp op, DType compute);
MapRow vector_math_row(BinaryOp op, DType compute);

}  // namespace oneflow::detail::cpu
