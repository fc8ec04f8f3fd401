#include "oneflow/kernels/softmax.h"

#include <cmath>

#include "cpu/parallel.h"
#include "cpu/tables.h"
#include "oneflow/core/internal/simd.h"
#include "oneflow/kernels/scalar/exponential.h"

namespace oneflow::detail::cpu {
namespace {

// A NaN may be missed by the maximum, but reaches every output through the sum.
template <class T>
ONEFLOW_INLINE void softmax_row(const T* x, int64_t length, bool logarithm, T* out) {
  using Real = Compute<T>;
  Real largest = -INFINITY;
#pragma omp simd reduction(max : largest)
  for (int64_t i = 0; i < length; ++i) {
    const Real value = x[i];
    largest = value > largest ? value : largest;
  }
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t i = 0; i < length; ++i) total += scalar::exponential(static_cast<Real>(x[i]) - largest);

  if (logarithm) {
    const auto log_total = static_cast<Real>(std::log(total));
    for (int64_t i = 0; i < length; ++i) out[i] = T(static_cast<Real>(x[i]) - largest - log_total);
  } else {
    const auto scale = static_cast<Real>(1 / total);
    for (int64_t i = 0; i < length; ++i) out[i] = T(scalar::exponential(static_cast<Real>(x[i]) - largest) * scale);
  }
}

void softmax(const LocalTensor& x, bool logarithm, const LocalTensor& out) {
  if (x.numel() == 0) return;
  const int64_t length = x.dim() == 0 ? 1 : x.shape.back();
  visit_floating(x.dtype, [&]<class T>() {
    parallel_for(x.numel() / length, grain_for(8 * length), [&](int64_t begin, int64_t end) {
      vectorized([&](auto) {
        for (int64_t row = begin; row < end; ++row) {
          softmax_row(x.data<T>() + row * length, length, logarithm, out.data<T>() + row * length);
        }
      });
    });
  });
}

}  // namespace

SoftmaxKernels softmax_kernels() { return {softmax}; }

}  // namespace oneflow::detail::cpu
