#include "oneflow/kernels/random.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "cpu/parallel.h"
#include "cpu/tables.h"
#include "oneflow/kernels/scalar/arithmetic.h"
#include "oneflow/kernels/scalar/philox.h"

namespace oneflow::detail::cpu {
namespace {

using scalar::kValuesPerBlock;
using scalar::RandomBits;

// `values_of(bits)` gives the array of consecutive elements that one Philox block yields.
template <class T, class ValuesOf>
void fill_by_blocks(RandomDraw draw, const ShardPosition& shard, const LocalTensor& out, const ValuesOf& values_of) {
  constexpr auto kCount = static_cast<int64_t>(std::tuple_size_v<decltype(values_of(RandomBits{}))>);
  parallel_for(out.numel(), kGrain / 32 * kCount, [&, data = out.data<T>()](int64_t next, int64_t end) {
    while (next < end) {
      const int64_t run_end = next + std::min(end - next, shard.run - next % shard.run);
      const int64_t start = shard.logical(next);
      for (int64_t block = start / kCount, i = start % kCount; next < run_end; ++block, i = 0) {
        const auto values = values_of(scalar::philox(draw, static_cast<uint64_t>(block)));
        while (i < kCount && next < run_end) data[next++] = values[i++];
      }
    }
  });
}

void uniform(RandomDraw draw, double low, double high, const ShardPosition& shard, const LocalTensor& out) {
  visit_floating(out.dtype, [&]<class T>() {
    using Real = Compute<T>;
    fill_by_blocks<T>(draw, shard, out, [=](const RandomBits& bits) {
      std::array<T, kValuesPerBlock<Real>> values;
      for (int i = 0; i < kValuesPerBlock<Real>; ++i) {
        const T value = scalar::cast<T>(low + (high - low) * scalar::unit_uniform<Real>(bits, i));
        values[i] = value < scalar::cast<T>(high) ? value : scalar::cast<T>(low);  // Rounding can reach `high`.
      }
      return values;
    });
  });
}

// Box-Muller: two uniform values give a radius and an angle.
void normal(RandomDraw draw, double mean, double std, const ShardPosition& shard, const LocalTensor& out) {
  visit_floating(out.dtype, [&]<class T>() {
    using Real = Compute<T>;
    fill_by_blocks<T>(draw, shard, out, [=](const RandomBits& bits) {
      std::array<T, kValuesPerBlock<Real>> values;
      for (int i = 0; i < kValuesPerBlock<Real>; i += 2) {
        const double radius = std * std::sqrt(-2 * std::log(1 - scalar::unit_uniform<Real>(bits, i)));
        const Real angle = 2 * std::numbers::pi_v<Real> * scalar::unit_uniform<Real>(bits, i + 1);
        values[i] = scalar::cast<T>(mean + radius * std::cos(angle));
        values[i + 1] = scalar::cast<T>(mean + radius * std::sin(angle));
      }
      return values;
    });
  });
}

// All 128 bits go into one value, which leaves a bias under 2^-64 for any bound.
uint64_t below(const RandomBits& bits, uint64_t bound) {
  const __uint128_t low = __uint128_t{bits.half(0)} * bound;
  return static_cast<uint64_t>((__uint128_t{bits.half(1)} * bound + (low >> 64)) >> 64);
}

void integers(RandomDraw draw, int64_t low, int64_t high, const ShardPosition& shard, const LocalTensor& out) {
  const auto first = static_cast<uint64_t>(low);
  fill_by_blocks<int64_t>(draw, shard, out, [=](const RandomBits& bits) {
    return std::array{static_cast<int64_t>(first + below(bits, static_cast<uint64_t>(high) - first))};
  });
}

void permutation(RandomDraw draw, const LocalTensor& out) {
  auto* values = out.data<int64_t>();
  const auto count = static_cast<uint64_t>(out.numel());
  std::iota(values, values + count, int64_t{0});
  for (uint64_t i = 1; i < count; ++i) std::swap(values[i], values[below(scalar::philox(draw, i), i + 1)]);
}

}  // namespace

RandomKernels random_kernels() { return {uniform, normal, integers, permutation}; }

}  // namespace oneflow::detail::cpu
