#pragma once

#include <cstddef>
#include <vector>

#include "oneflow/core/export.h"

namespace oneflow::detail {

/// Host blocks are aligned to a cache line, which also suits the widest vectors.
inline constexpr size_t kHostAlignment = 64;

/// The largest block that the per-thread pools keep.
inline constexpr size_t kMaxPooledBytes = size_t{16} << 10;

/// A host block, from the calling thread's free lists if it is small. Throws OutOfMemoryError.
ONEFLOW_API void* pool_allocate(size_t bytes);

/// Returns a block with the size it was asked for. Any thread may do so, also while it exits.
ONEFLOW_API void pool_free(void* block, size_t bytes) noexcept;

/// Frees the blocks that the calling thread keeps.
void pool_release() noexcept;

/// Makes `new` and `delete` of a class use the pools.
struct [[gnu::visibility("default")]] Pooled {  // clang-format 19 misreads this struct with ONEFLOW_API.
  static void* operator new(size_t bytes) { return pool_allocate(bytes); }
  static void operator delete(void* block, size_t bytes) { pool_free(block, bytes); }
};

/// Makes a standard container use the pools.
template <class T>
struct PoolAllocator {
  using value_type = T;

  PoolAllocator() = default;
  template <class U>
  PoolAllocator(const PoolAllocator<U>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(pool_allocate(count * sizeof(T))); }
  void deallocate(T* block, size_t count) { pool_free(block, count * sizeof(T)); }
  friend bool operator==(const PoolAllocator&, const PoolAllocator&) = default;
};

template <class T>
using PoolVector = std::vector<T, PoolAllocator<T>>;

}  // namespace oneflow::detail
