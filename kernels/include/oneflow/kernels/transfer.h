#pragma once

#include "oneflow/core/internal/local_tensor.h"

namespace oneflow::detail {

/// Copies between any two devices, with any strides and dtypes; `source` expands to the shape of `target`. It follows
/// the work queued on the current streams of both, and their later work follows it. On return a host source may be
/// changed and a host target read, unless that is pinned and `non_blocking` is set.
void transfer(const LocalTensor& source, const LocalTensor& target, bool non_blocking = false);

/// Uninitialised host memory that a GPU can copy by itself. Throws DeviceError without one.
LocalTensor empty_pinned(const Meta& meta);
bool is_pinned(const LocalTensor& tensor);

}  // namespace oneflow::detail
