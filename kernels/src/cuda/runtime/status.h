#pragma once

#include <cuda_runtime_api.h>

namespace oneflow::detail::gpu {

/// Throws OutOfMemoryError or DeviceError, with CUDA's reason, unless `status` is success.
void check(cudaError_t status, const char* action);

/// Makes `device` the thread's current one. It is never set back: that would create a context on a GPU that this
/// process may not use.
inline void use_device(int device) { check(cudaSetDevice(device), "selecting the GPU"); }

/// Allows, for its scope, calls such as cudaMalloc that a capture on this thread would otherwise forbid. That takes a
/// context, so it first selects `device`; with a negative one, the thread must have selected one already.
class OutsideCapture {
 public:
  explicit OutsideCapture(int device) {
    if (device >= 0) cudaSetDevice(device);  // The calls that follow report a device that has failed.
    cudaThreadExchangeStreamCaptureMode(&mode_);
  }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace oneflow::detail::gpu
