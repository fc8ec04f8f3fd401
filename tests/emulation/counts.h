#pragma once

#include <cstdint>

namespace oneflow::emulation {

/// What the host has asked of the emulated GPUs. Tests look the library's `oneflow_emulation_counts` up by name.
struct Counts {
  int64_t waits = 0;
  int64_t launches = 0;  ///< Of our own kernels, and of graphs.
  int64_t allocations = 0;
  int64_t timed_searches = 0;
  int64_t tf32_calls = 0;
  int64_t unrepeatable_calls = 0;
};

/// Only inside the emulation.
Counts& counts();

}  // namespace oneflow::emulation
