#pragma once

#include <cmath>
#include <cstdint>

#include "cpu/parallel.h"
#include "oneflow/core/internal/simd.h"
#include "oneflow/core/internal/visit_dtype.h"

// For kernels that pass over each row several times, while it is in the first cache.

namespace oneflow::detail::cpu {

inline constexpr int64_t kRowLanes = 16;

/// Runs `body(row)` for each of `rows`, in parallel, and vectorized unless `T` is double.
template <class T, class Body>
void for_each_row(int64_t rows, int64_t length, const Body& body) {
  constexpr int64_t kWorkPerElement = 8;
  parallel_for(rows, grain_for(kWorkPerElement * length), [&](int64_t begin, int64_t end) {
    vectorized_if<!std::is_same_v<T, double>>([=](auto) {
      for (int64_t row = begin; row < end; ++row) body(row);
    });
  });
}

/// Combines `term(i)` for i below `length`. OpenMP's own reductions spend longer than a short row on their lanes.
template <class Total, class Term, class Combine>
ONEFLOW_INLINE Total fold_row(int64_t length, Total identity, const Term& term, const Combine& combine) {
  Total lanes[kRowLanes];
  for (Total& lane : lanes) lane = identity;
  int64_t first = 0;
  for (; first + kRowLanes <= length; first += kRowLanes) {
#pragma omp simd
    for (int64_t lane = 0; lane < kRowLanes; ++lane) lanes[lane] = combine(lanes[lane], term(first + lane));
  }
#pragma GCC unroll 4
  for (int64_t half = kRowLanes / 2; half > 0; half /= 2) {
    for (int64_t lane = 0; lane < half; ++lane) lanes[lane] = combine(lanes[lane], lanes[lane + half]);
  }
  Total total = lanes[0];
  for (; first < length; ++first) total = combine(total, term(first));
  return total;
}

template <class Term>
ONEFLOW_INLINE double sum_of_row(int64_t length, const Term& term) {
  return fold_row(length, 0.0, term, [](double total, double value) { return total + value; });
}

/// It passes over NaN.
template <class Real, class Term>
ONEFLOW_INLINE Real largest_of_row(int64_t length, const Term& term) {
  return fold_row<Real>(length, -INFINITY, term, [](Real most, Real value) { return value > most ? value : most; });
}

}  // namespace oneflow::detail::cpu
