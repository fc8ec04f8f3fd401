#pragma once

#include "cpu/elementwise/map.h"

namespace oneflow::detail::cpu {

/// The four arithmetic ops on two rows of a 16-bit `dtype` as they lie, which spares three passes through float32
/// buffers and gives the same bits. The row has no function for anything else.
MapRow half_row(BinaryOp op, DType dtype);

}  // namespace oneflow::detail::cpu
