#pragma once

#include <string_view>

#include "oneflow/functional/tensor.h"

namespace oneflow::detail {

/// gather for ops built on it, whose `name` its errors carry. With `wrap`, negative indices count from the end.
Tensor gather_as(std::string_view name, const Tensor& x, int64_t dim, const Tensor& index, bool wrap = false);

}  // namespace oneflow::detail
