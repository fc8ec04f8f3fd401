#pragma once

#include "cuda/device/access.cuh"

// For kernels that pass over each row several times, with a warp or a whole block for each row.
namespace oneflow::detail::gpu {

struct Rows {
  int64_t count;
  int64_t length;
  int lanes;

  /// Those of a contiguous tensor that is not empty.
  explicit Rows(const Meta& x) : count(x.numel()), length(x.dim() == 0 ? 1 : x.shape.back()) {
    constexpr int64_t kLongestForWarp = 1024;
    count /= length;
    lanes = length <= kLongestForWarp ? kWarp : kThreads;
  }

  /// Runs `body(row)` on all threads of each row.
  template <class Body>
  __device__ void for_each(const Body& body) const {
    const int per_block = kThreads / lanes;
    for (int64_t row = int64_t{blockIdx.x} * per_block + threadIdx.x / lanes; row < count;
         row += int64_t{gridDim.x} * per_block) {
      body(row);
    }
  }

  /// Runs `body(column)` for the start of each of this thread's packs of `kCount`.
  template <int kCount = 1, class Body>
  __device__ void along(const Body& body) const {
    for (int64_t column = threadIdx.x % lanes * kCount; column < length; column += lanes * kCount) body(column);
  }

  // These give every thread of the row the result for all their values.
  template <class Real>
  __device__ Real sum(Real value) const {
    return share(value, [](Real a, Real b) { return a + b; });
  }
  template <class Real>
  __device__ Real largest(Real value) const {
    return share(value, [](Real a, Real b) { return b > a ? b : a; });
  }

  template <class Real, class Combine>
  __device__ Real share(Real value, const Combine& combine) const {
    __shared__ Real of_warp[kThreads / kWarp];
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      value = combine(value, __shfl_xor_sync(0xFFFFFFFFU, value, distance));
    }
    if (lanes == kWarp) return value;
    if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < kThreads / kWarp; ++warp) value = combine(value, of_warp[warp]);
    __syncthreads();
    return value;
  }
};

/// For a kernel with a member `rows`.
template <class Kernel>
void launch_rows(const Queue& queue, const Kernel& kernel) {
  launch(queue, at_most_waves(queue, ceil_div(kernel.rows.count, kThreads / kernel.rows.lanes)), 1, kernel);
}

}  // namespace oneflow::detail::gpu
