#pragma once

#include <cstdint>

#include "oneflow/core/dtype.h"

namespace oneflow::detail::cpu {

/// Casts `count` elements. Steps are in elements, and a source step of 0 repeats one value.
using ConvertRow = void (*)(const void* source, int64_t source_step, void* target, int64_t target_step, int64_t count);

ConvertRow converter(DType from, DType to);

}  // namespace oneflow::detail::cpu
