#pragma once

#include "oneflow/functional/tensor.h"

struct DLManagedTensor;  // Of <dlpack/dlpack.h>.

// Shares memory with other libraries, on the CPU or a GPU. Nothing is copied, and autograd sees none of their writes.

namespace oneflow {

/// The data of `tensor`, which lives until the receiver calls the result's deleter. On a GPU it first waits for the
/// current stream. Throws PlacementError for a global tensor, and AutogradError for one that requires grad.
[[nodiscard]] ONEFLOW_API DLManagedTensor* to_dlpack(const Tensor& tensor);

/// Takes `managed` over, and calls its deleter once no tensor uses the data. On a GPU, its producer must have finished
/// writing. Throws DTypeError, DeviceError or as from_blob does, and then leaves it to the caller.
ONEFLOW_API Tensor from_dlpack(DLManagedTensor* managed);

}  // namespace oneflow
