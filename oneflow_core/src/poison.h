#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace oneflow::detail {

/// Tells AddressSanitizer which parts of the caches are in use, so that it sees overruns and stale pointers in them.
inline void set_addressable([[maybe_unused]] void* block, [[maybe_unused]] size_t bytes, [[maybe_unused]] bool usable) {
#ifdef __SANITIZE_ADDRESS__
  (usable ? __asan_unpoison_memory_region : __asan_poison_memory_region)(block, bytes);
#endif
}

}  // namespace oneflow::detail
