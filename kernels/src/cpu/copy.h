#pragma once

#include "oneflow/core/internal/local_tensor.h"

namespace oneflow::detail::cpu {

/// Writes `source`, expanded and cast, into `target`. Both may have any strides.
void copy(const LocalTensor& source, const LocalTensor& target);

}  // namespace oneflow::detail::cpu
