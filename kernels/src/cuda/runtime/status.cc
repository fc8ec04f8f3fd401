#include "cuda/runtime/status.h"

#include "oneflow/core/internal/check.h"

namespace oneflow::detail::gpu {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Or the next launch would report it again.
  require<OutOfMemoryError>(status != cudaErrorMemoryAllocation, "{} ran out of GPU memory", action);
  fail<DeviceError>("{} failed: {}", action, cudaGetErrorString(status));
}

}  // namespace oneflow::detail::gpu
