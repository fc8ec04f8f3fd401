#pragma once

#include <cstddef>

#include "oneflow/core/device.h"

namespace oneflow {

/// What a device's caching allocator holds, over all threads. Memory wrapped by from_blob is not counted.
struct MemoryStats {
  size_t allocated_bytes = 0;       ///< In live tensors and kernels' workspaces.
  size_t peak_allocated_bytes = 0;  ///< The most allocated since the start or reset_peak_memory_stats.
  size_t reserved_bytes = 0;        ///< Allocated, or kept for reuse.
};

ONEFLOW_API MemoryStats memory_stats(Device device = {});  ///< Of the CPU by default.

/// Starts the peak again from what is allocated now.
ONEFLOW_API void reset_peak_memory_stats(Device device = {});

/// Gives the memory kept for reuse back to the system.
ONEFLOW_API void empty_cache(Device device = {});

}  // namespace oneflow
