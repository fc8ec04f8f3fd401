#pragma once

#include "stand_ins/machine.h"

// Runs a kernel's threads on the host.
namespace oneflow::emulation {

inline constexpr int kThreads = 256;

// Those of the running thread.
inline uint3 threadIdx;
inline uint3 blockIdx;
inline uint3 gridDim;

void wait_for_block();
void wait_for_warp();

/// Queues `run` for each thread of the grid, on a copy of the `bytes` at `kernel`.
void launch(cudaStream_t stream, dim3 grid, const void* kernel, size_t bytes, void (*run)(const void* kernel));

}  // namespace oneflow::emulation
