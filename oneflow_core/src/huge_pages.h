#pragma once

#include <cstddef>
#include <mutex>

#include "oneflow/core/internal/arena.h"

namespace oneflow::detail {

/// Large host blocks, from segments of huge pages. Reuse spares a training step its page faults. Thread-safe.
class HugePageHeap {
 public:
  /// Throws OutOfMemoryError.
  void* allocate(size_t bytes);
  void deallocate(void* data, size_t bytes) noexcept;

  /// Unmaps the segments that hold nothing, and drops the pages of free blocks in the others.
  void release_cached();

  size_t free_bytes();

 private:
  void grow(size_t bytes);

  std::mutex mutex_;
  Arena arena_;
};

}  // namespace oneflow::detail
