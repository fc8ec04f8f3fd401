#pragma once

#include <functional>

#include "oneflow/functional/tensor.h"

namespace oneflow::detail {

/// from_blob for any device. Empty `strides` mean row-major, and `on_release` may be empty.
Tensor wrap_checked(void* data, DType dtype, const Shape& shape, const Strides& strides, Device device,
                    const std::function<void()>& on_release);

}  // namespace oneflow::detail
