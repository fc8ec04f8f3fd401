#pragma once

#include <cstddef>
#include <map>
#include <memory_resource>
#include <mutex>
#include <set>
#include <utility>

namespace oneflow::detail {

/// Large host blocks, cut by best fit from segments of huge pages and merged again when freed. Reuse spares a training
/// step its page faults, and merging keeps memory flat when sizes keep changing. Thread-safe.
class Arena {
 public:
  /// Throws OutOfMemoryError.
  void* allocate(size_t bytes);
  void deallocate(void* data) noexcept;

  /// Unmaps the segments that hold nothing, and drops the pages of free blocks in the others.
  void release_cached();

  size_t free_bytes();

 private:
  struct Block {
    size_t bytes;
    std::byte* segment;
    bool free;
  };
  using Blocks = std::pmr::map<std::byte*, Block>;

  Blocks::iterator add_segment(size_t bytes);
  void unmap_empty_segments();
  void merge_with_next_if_free(Blocks::iterator block);

  std::mutex mutex_;
  std::pmr::unsynchronized_pool_resource nodes_;
  Blocks blocks_{&nodes_};
  std::pmr::set<std::pair<size_t, std::byte*>> free_by_size_{&nodes_};
};

}  // namespace oneflow::detail
