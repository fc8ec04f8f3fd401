#pragma once

#include <algorithm>
#include <cstdint>

#include "cuda/device/platform.cuh"
#include "cuda/runtime/queue.h"

// A kernel is a struct of its arguments, with a __device__ call operator.
namespace oneflow::detail::gpu {

inline constexpr int kWarp = 32;
inline constexpr int64_t kMaxGridRows = 65535;

constexpr int64_t ceil_div(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }

/// Runs `columns` by `rows` blocks, or nothing if that is none.
template <class Kernel>
void launch(const Queue& queue, int64_t columns, int64_t rows, const Kernel& kernel) {
  if (columns > 0 && rows > 0) launch_on(queue.stream(), dim3(columns, rows), kernel);
}

/// Enough blocks to fill the GPU several times over. Kernels loop over what is left.
inline int64_t at_most_waves(const Queue& queue, int64_t blocks) {
  return std::min<int64_t>(blocks, int64_t{128} * queue.multiprocessors());
}

template <class Body>
struct ForEach {
  int64_t first;
  int64_t end;
  Body body;

  __device__ void operator()() const {
    const int64_t threads = int64_t{gridDim.x} * kThreads;
    for (int64_t i = first + int64_t{blockIdx.x} * kThreads + threadIdx.x; i < end; i += threads) body(i);
  }
};

/// Runs `body(i)` for each i from `first` to `end`, neighbouring ones on neighbouring threads.
template <class Body>
void for_each(const Queue& queue, int64_t first, int64_t end, const Body& body) {
  launch(queue, at_most_waves(queue, ceil_div(end - first, kThreads)), 1, ForEach<Body>{first, end, body});
}

/// Keeps the first kernel's fault. Threads of one kernel race here, but differ only in the index, and any bad one will
/// do.
__device__ inline void report(Fault* record, const Fault& fault) {
  volatile Fault& shared = *record;
  if (shared.kind != Fault::Kind::none) return;
  shared.op = fault.op;
  shared.op_length = fault.op_length;
  shared.index = fault.index;
  shared.size = fault.size;
  __threadfence_system();
  shared.kind = fault.kind;
}

}  // namespace oneflow::detail::gpu
