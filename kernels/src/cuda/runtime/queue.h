#pragma once

#include <cuda_runtime_api.h>

#include "cuda/runtime/faults.h"
#include "oneflow/core/internal/local_tensor.h"

namespace oneflow::detail::gpu {

class Stream;

/// The calling thread's stream on one GPU, for the length of an op. All addresses that the op's work touches come from
/// here, so that their memory is not reused too early and a graph knows what it reads and writes.
class Queue {
 public:
  explicit Queue(Device device);

  Device device() const { return device_; }
  int multiprocessors() const;
  /// Also makes its GPU the current one, so ask just before each call into CUDA.
  cudaStream_t stream() const;

  template <class T = std::byte>
  const T* read(const LocalTensor& tensor) const {
    use(*tensor.storage, false);
    return tensor.data<T>();
  }
  template <class T = std::byte>
  T* write(const LocalTensor& tensor) const {
    use(*tensor.storage, true);
    return tensor.data<T>();
  }
  // The same for tensors that may be absent.
  template <class T>
  const T* read(const LocalTensor* tensor) const {
    return tensor ? read<T>(*tensor) : nullptr;
  }
  template <class T>
  T* write(const LocalTensor* tensor) const {
    return tensor ? write<T>(*tensor) : nullptr;
  }

  /// Uninitialised, aligned to 256 bytes. It may be dropped as soon as the work on it is queued.
  Ref<Storage> scratch(size_t bytes) const;
  /// See Stream::counters.
  unsigned* counters() const;
  static constexpr int kCounters = 1024;
  Fault* fault_record() const;

 private:
  void use(Storage& storage, bool is_written) const;

  Device device_;
  Stream& stream_;
};

}  // namespace oneflow::detail::gpu
