#include "arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>

#include "oneflow/core/internal/check.h"
#include "poison.h"

namespace oneflow::detail {
namespace {

constexpr size_t kGranule = 256;
constexpr size_t kHugePage = size_t{2} << 20;
constexpr size_t kMinSegment = size_t{64} << 20;  // Pages that are never touched cost nothing.

constexpr size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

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

}  // namespace

void* Arena::allocate(size_t bytes) {
  require<OutOfMemoryError>(bytes <= INT64_MAX, "cannot allocate {} bytes on cpu", bytes);
  const size_t needed = round_up(bytes, kGranule);
  const std::lock_guard lock(mutex_);
  const auto fit = free_by_size_.lower_bound({needed, nullptr});
  const auto block = fit == free_by_size_.end() ? add_segment(needed) : blocks_.find(fit->second);
  auto& [data, found] = *block;
  free_by_size_.erase({found.bytes, data});
  if (found.bytes > needed) {
    blocks_.emplace_hint(std::next(block), data + needed, Block{found.bytes - needed, found.segment, true});
    free_by_size_.emplace(found.bytes - needed, data + needed);
  }
  found.bytes = needed;
  found.free = false;
  set_addressable(data, bytes, true);
  return data;
}

void Arena::deallocate(void* data) noexcept {
  const std::lock_guard lock(mutex_);
  const auto block = blocks_.find(static_cast<std::byte*>(data));
  set_addressable(data, block->second.bytes, false);
  block->second.free = true;
  free_by_size_.emplace(block->second.bytes, block->first);
  merge_with_next_if_free(block);
  if (block != blocks_.begin()) merge_with_next_if_free(std::prev(block));
}

void Arena::release_cached() {
  const std::lock_guard lock(mutex_);
  unmap_empty_segments();
  for (const auto& [bytes, data] : free_by_size_) {
    const size_t gap = gap_to_huge_page(data);
    if (bytes >= gap + kHugePage) madvise(data + gap, (bytes - gap) / kHugePage * kHugePage, MADV_DONTNEED);
  }
}

size_t Arena::free_bytes() {
  const std::lock_guard lock(mutex_);
  size_t total = 0;
  for (const auto& [bytes, data] : free_by_size_) total += bytes;
  return total;
}

Arena::Blocks::iterator Arena::add_segment(size_t bytes) {
  // Any empty segment has just proved too small. Keeping those would let growing requests pile them up.
  unmap_empty_segments();
  const size_t segment_bytes = std::max(kMinSegment, round_up(bytes, kHugePage));
  std::byte* segment = map_huge_pages(segment_bytes);
  require<OutOfMemoryError>(segment != nullptr, "cannot allocate {} bytes on cpu", bytes);
  set_addressable(segment, segment_bytes, false);
  free_by_size_.emplace(segment_bytes, segment);
  return blocks_.emplace(segment, Block{segment_bytes, segment, true}).first;
}

void Arena::unmap_empty_segments() {
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    const auto [data, found] = *block;
    const auto next = std::next(block);
    if (found.free && data == found.segment && (next == blocks_.end() || next->second.segment != data)) {
      set_addressable(data, found.bytes, true);
      munmap(data, found.bytes);
      free_by_size_.erase({found.bytes, data});
      blocks_.erase(block);
    }
    block = next;
  }
}

void Arena::merge_with_next_if_free(Blocks::iterator block) {
  const auto next = std::next(block);
  if (next == blocks_.end()) return;
  if (!block->second.free || !next->second.free || next->second.segment != block->second.segment) return;
  free_by_size_.erase({block->second.bytes, block->first});
  free_by_size_.erase({next->second.bytes, next->first});
  block->second.bytes += next->second.bytes;
  blocks_.erase(next);
  free_by_size_.emplace(block->second.bytes, block->first);
}

}  // namespace oneflow::detail
