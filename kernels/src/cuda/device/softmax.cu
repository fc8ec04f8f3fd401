#include <cmath>

#include "cuda/device/access.cuh"
#include "cuda/tables.h"
#include "oneflow/kernels/scalar/exponential.h"

namespace oneflow::detail::gpu {
namespace {

/// A warp, or a whole block, for each row.
template <class T, int kCount>
struct Softmax {
  using Real = Compute<T>;
  using Values = Pack<T, kCount>;

  const T* x;
  T* out;
  int64_t rows;
  int64_t length;
  int lanes;
  bool logarithm;

  template <bool kSum>
  __device__ static Real combine(Real a, Real b) {
    return kSum ? a + b : b > a ? b : a;
  }

  /// Gives every thread of the row the sum or the maximum of their values.
  template <bool kSum>
  __device__ Real share(Real value) const {
    __shared__ Real of_warp[kThreads / kWarp];
    for (int distance = kWarp / 2; distance > 0; distance /= 2) {
      value = combine<kSum>(value, __shfl_xor_sync(0xFFFFFFFFU, value, distance));
    }
    if (lanes == kWarp) return value;
    if (threadIdx.x % kWarp == 0) of_warp[threadIdx.x / kWarp] = value;
    __syncthreads();
    value = of_warp[0];
    for (int warp = 1; warp < kThreads / kWarp; ++warp) value = combine<kSum>(value, of_warp[warp]);
    __syncthreads();
    return value;
  }

  // A NaN may be missed by the maximum, but reaches every output through the sum.
  __device__ void operator()() const {
    const int rows_per_block = kThreads / lanes;
    const int64_t first = threadIdx.x % lanes * kCount;
    const int64_t step = lanes * kCount;
    for (int64_t row = int64_t{blockIdx.x} * rows_per_block + threadIdx.x / lanes; row < rows;
         row += int64_t{gridDim.x} * rows_per_block) {
      const T* in = x + row * length;
      Real largest = -INFINITY;
      for (int64_t at = first; at < length; at += step) {
        const Values values = Values::load(in + at);
        for (int i = 0; i < kCount; ++i) largest = combine<false>(largest, values[i]);
      }
      largest = share<false>(largest);
      Real total = 0;
      for (int64_t at = first; at < length; at += step) {
        const Values values = Values::load(in + at);
        for (int i = 0; i < kCount; ++i) total += scalar::exponential(static_cast<Real>(values[i]) - largest);
      }
      total = share<true>(total);
      const Real scale = logarithm ? std::log(total) : 1 / total;
      for (int64_t at = first; at < length; at += step) {
        Values values = Values::load(in + at);
        for (int i = 0; i < kCount; ++i) {
          const Real shifted = static_cast<Real>(values[i]) - largest;
          values[i] = T(logarithm ? shifted - scale : scalar::exponential(shifted) * scale);
        }
        values.store(out + row * length + at);
      }
    }
  }
};

void softmax(const LocalTensor& x, bool logarithm, const LocalTensor& out) {
  if (x.numel() == 0) return;
  constexpr int64_t kLongestForWarp = 1024;
  const Queue queue(out.device());
  const int64_t length = x.dim() == 0 ? 1 : x.shape.back();
  const int64_t rows = x.numel() / length;
  const int lanes = length <= kLongestForWarp ? kWarp : kThreads;
  visit_floating(x.dtype, [&]<class T>() {
    visit_pack_size<T>(length, {&x, &out}, [&]<int kCount>() {
      launch(queue, at_most_waves(queue, ceil_div(rows, kThreads / lanes)), 1,
             Softmax<T, kCount>{queue.read<T>(x), queue.write<T>(out), rows, length, lanes, logarithm});
    });
  });
}

}  // namespace

SoftmaxKernels softmax_kernels() { return {softmax}; }

}  // namespace oneflow::detail::gpu
