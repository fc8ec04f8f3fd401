#pragma once

#include <cuda_runtime_api.h>

namespace oneflow::detail::gpu {

/// Throws OutOfMemoryError or DeviceError, with CUDA's reason, unless `status` is success.
void check(cudaError_t status, const char* action);

/// Makes `device` the thread's current one. It is never set back: that would create a context on a GPU that this
/// process may not use.
inline void use_device(int device) { check(cudaSetDevice(device), "selecting the GPU"); }

/// Allows, for its scope, calls such as cudaMalloc that a capture on this thread would otherwise forbid.
class OutsideCapture {
 public:
  OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace oneflow::detail::gpu
