#include "huge_pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "oneflow/core/internal/check.h"
#include "poison.h"

namespace oneflow::detail {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMinSegment = size_t{64} << 20;  // Pages that are never touched cost nothing.

size_t gap_to_huge_page(const std::byte* address) {
  const auto value = reinterpret_cast<uintptr_t>(address);
  return round_up(value, kHugePage) - value;
}

// Maps more than asked and trims it, since only aligned ranges get huge pages.
std::byte* map_huge_pages(size_t bytes) {
  void* mapping = mmap(nullptr, bytes + kHugePage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const size_t gap = gap_to_huge_page(static_cast<std::byte*>(mapping));
  std::byte* start = static_cast<std::byte*>(mapping) + gap;
  if (gap > 0) munmap(mapping, gap);
  munmap(start + bytes, kHugePage - gap);
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

void unmap(std::byte* data, size_t bytes) {
  set_addressable(data, bytes, true);
  munmap(data, bytes);
}

}  // namespace

void* HugePageHeap::allocate(size_t bytes) {
  require<OutOfMemoryError>(bytes <= INT64_MAX, "cannot allocate {} bytes on cpu", bytes);
  const std::lock_guard lock(mutex_);
  std::byte* data = arena_.allocate(bytes);
  if (!data) {
    grow(bytes);
    data = arena_.allocate(bytes);
  }
  set_addressable(data, bytes, true);
  return data;
}

void HugePageHeap::deallocate(void* data, size_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  set_addressable(data, round_up(bytes, Arena::kGranule), false);
  arena_.deallocate(data);
}

void HugePageHeap::release_cached() {
  const std::lock_guard lock(mutex_);
  arena_.remove_empty_segments(unmap);
  arena_.for_each_free_block([](std::byte* data, size_t bytes) {
    const size_t gap = gap_to_huge_page(data);
    if (bytes >= gap + kHugePage) madvise(data + gap, (bytes - gap) / kHugePage * kHugePage, MADV_DONTNEED);
  });
}

size_t HugePageHeap::free_bytes() {
  const std::lock_guard lock(mutex_);
  return arena_.free_bytes();
}

void HugePageHeap::grow(size_t bytes) {
  // Any empty segment has just proved too small. Keeping those would let growing requests pile them up.
  arena_.remove_empty_segments(unmap);
  const size_t segment_bytes = std::max(kMinSegment, round_up(bytes, kHugePage));
  std::byte* segment = map_huge_pages(segment_bytes);
  require<OutOfMemoryError>(segment != nullptr, "cannot allocate {} bytes on cpu", bytes);
  set_addressable(segment, segment_bytes, false);
  arena_.add_segment(segment, segment_bytes);
}

}  // namespace oneflow::detail
