#pragma once

#include <cstdint>

namespace oneflow::detail {

/// Keeps the calling thread's local random numbers apart from those of other streams with the same seed.
inline constinit thread_local uint16_t random_stream = 0;

}  // namespace oneflow::detail
