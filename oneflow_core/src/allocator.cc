#include "oneflow/core/internal/allocator.h"

#include <atomic>

#include "arena.h"
#include "oneflow/core/internal/pool.h"

namespace oneflow {
namespace detail {
namespace {

class HostAllocator final : public Allocator {
 public:
  void* allocate(size_t bytes) override {
    void* block = bytes <= kMaxPooledBytes ? pool_allocate(bytes) : arena_.allocate(bytes);
    const size_t now = allocated_.fetch_add(bytes, std::memory_order_relaxed) + bytes;
    size_t peak = peak_.load(std::memory_order_relaxed);
    while (now > peak && !peak_.compare_exchange_weak(peak, now, std::memory_order_relaxed)) {
    }
    return block;
  }

  void deallocate(void* block, size_t bytes) noexcept override {
    allocated_.fetch_sub(bytes, std::memory_order_relaxed);
    bytes <= kMaxPooledBytes ? pool_free(block, bytes) : arena_.deallocate(block);
  }

  MemoryStats stats() override {
    const size_t allocated = allocated_;
    return {allocated, peak_, allocated + arena_.free_bytes()};
  }

  void reset_peak() override { peak_ = allocated_.load(); }

  void release_cached() override {
    pool_release();
    arena_.release_cached();
  }

 private:
  Arena arena_;
  std::atomic<size_t> allocated_ = 0;
  std::atomic<size_t> peak_ = 0;
};

}  // namespace

Allocator& host_allocator() {
  static auto* const allocator = new HostAllocator;
  return *allocator;
}

Allocator& allocator_for(Device device) {
  if (!device.is_cpu()) require_usable(device);
  return host_allocator();
}

}  // namespace detail

MemoryStats memory_stats(Device device) { return detail::allocator_for(device).stats(); }

void reset_peak_memory_stats(Device device) { detail::allocator_for(device).reset_peak(); }

void empty_cache(Device device) { detail::allocator_for(device).release_cached(); }

}  // namespace oneflow
