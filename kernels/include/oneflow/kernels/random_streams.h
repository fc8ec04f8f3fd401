#pragma once

#include <cstdint>

namespace oneflow::detail {

// A draw's index counts draws in its low 47 bits. The next bit parts local draws from global ones, and the rest name a
// stream.
inline constexpr uint64_t kApartFromGlobal = uint64_t{1} << 47;
inline constexpr int kStreamShift = 48;

}  // namespace oneflow::detail
