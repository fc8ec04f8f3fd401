#include "oneflow/kernels/random.h"

#include "cpu/parallel.h"
#include "cpu/tables.h"
#include "oneflow/kernels/scalar/distributions.h"

namespace oneflow::detail::cpu {
namespace {

template <class Distribution>
void fill(RandomDraw draw, const Distribution& distribution, const LocalTensor& out) {
  using T = typename Distribution::Element;
  constexpr int64_t kCount = Distribution::kCount;
  const int64_t count = out.numel();
  parallel_for(ceil_div(count, kCount), kGrain / 32, [&, data = out.data<T>()](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      T values[kCount];
      distribution(draw, static_cast<uint64_t>(block), values);
      for (int64_t i = 0; i < kCount && block * kCount + i < count; ++i) data[block * kCount + i] = values[i];
    }
  });
}

void uniform(RandomDraw draw, double low, double high, const LocalTensor& out) {
  visit_floating(out.dtype, [&]<class T>() { fill(draw, scalar::Uniform<T>{low, high}, out); });
}

void normal(RandomDraw draw, double mean, double std, const LocalTensor& out) {
  visit_floating(out.dtype, [&]<class T>() { fill(draw, scalar::Normal<T>{mean, std}, out); });
}

void integers(RandomDraw draw, int64_t low, int64_t high, const LocalTensor& out) {
  fill(draw, scalar::Integers{low, high}, out);
}

void permutation(RandomDraw draw, const LocalTensor& out) { fill(draw, scalar::Permutation(out.numel()), out); }

}  // namespace

RandomKernels random_kernels() { return {uniform, normal, integers, permutation}; }

}  // namespace oneflow::detail::cpu
