#include "oneflow/kernels/reduce.h"

#include <array>
#include <limits>

#include "cpu/copy.h"
#include "cpu/elementwise/map.h"
#include "cpu/tables.h"
#include "oneflow/core/internal/simd.h"
#include "oneflow/kernels/scalar/binary.h"

namespace oneflow::detail::cpu {
namespace {

/// A dense tensor as three dims, of which the middle one is reduced.
struct Extents {
  int64_t outer = 1;
  int64_t reduced = 1;
  int64_t inner = 1;
};

template <class T>
using Wide = std::conditional_t<scalar::Floating<Compute<T>>, double, int64_t>;

DType wide_dtype(DType dtype) { return is_floating_point(dtype) ? float64 : int64; }

constexpr int64_t kLanes = 16;        // Independent accumulators along a row, so that they vectorise.
constexpr int64_t kColumnTile = 512;  // Accumulators that stay in the first-level cache.

template <BinaryOp kOp, class W>
constexpr W identity() {
  using Limits = std::numeric_limits<W>;
  if (kOp == BinaryOp::maximum) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (kOp == BinaryOp::minimum) return Limits::has_infinity ? Limits::infinity() : Limits::max();
  return kOp == BinaryOp::mul ? 1 : 0;
}

// Folds `rows` rows of `width` elements, `stride` apart, into `totals`.
template <BinaryOp kOp, class T>
void fold_rows(const T* x, int64_t rows, int64_t width, int64_t stride, Wide<T>* totals) {
  std::fill_n(totals, width, identity<kOp, Wide<T>>());
  vectorized_if<scalar::Floating<Compute<T>>>([=](auto) {
    for (int64_t row = 0; row < rows; ++row) {
#pragma omp simd
      for (int64_t i = 0; i < width; ++i) {
        totals[i] = scalar::Binary<kOp>::of(totals[i], scalar::cast<Wide<T>>(x[row * stride + i]));
      }
    }
  });
}

template <BinaryOp kOp, class T>
Wide<T> fold_row(const T* x, int64_t length) {
  using Op = scalar::Binary<kOp>;
  Wide<T> total = identity<kOp, Wide<T>>();
  const int64_t whole = length / kLanes;
  if (whole > 0) {
    vectorized_if<scalar::Floating<Compute<T>>>([&](auto) {
      std::array<Wide<T>, kLanes> lanes;
      lanes.fill(total);
      for (int64_t row = 0; row < whole; ++row) {
#pragma omp simd
        for (int64_t i = 0; i < kLanes; ++i) lanes[i] = Op::of(lanes[i], scalar::cast<Wide<T>>(x[row * kLanes + i]));
      }
      for (const Wide<T> lane : lanes) total = Op::of(total, lane);
    });
  }
  for (int64_t i = whole * kLanes; i < length; ++i) total = Op::of(total, scalar::cast<Wide<T>>(x[i]));
  return total;
}

// A long dim is cut into pieces for the threads. Their size is fixed, so the result is the same for any thread count.
template <BinaryOp kOp, class T>
void fold(const T* x, Extents extents, Wide<T>* out) {
  const auto [outer, reduced, inner] = extents;
  const int64_t piece = std::max<int64_t>(grain_for(inner), 256);
  const int64_t pieces = std::max<int64_t>(ceil_div(reduced, piece), 1);
  const int64_t tiles = ceil_div(inner, kColumnTile);
  const Scratch<Wide<T>> partial(pieces > 1 ? static_cast<size_t>(outer * pieces * inner) : 0);
  Wide<T>* totals = pieces > 1 ? partial.data() : out;
  const int64_t grain = grain_for(std::min(reduced, piece) * std::min(inner, kColumnTile));
  parallel_for(outer * pieces * tiles, grain, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t column = task % tiles * kColumnTile;
      const int64_t first_row = task / tiles % pieces * piece;
      const int64_t rows = std::min(piece, extents.reduced - first_row);
      const T* first = x + (task / tiles / pieces * extents.reduced + first_row) * extents.inner + column;
      Wide<T>* target = totals + task / tiles * extents.inner + column;
      if (extents.inner == 1) {
        *target = fold_row<kOp>(first, rows);
      } else {
        fold_rows<kOp>(first, rows, std::min(kColumnTile, extents.inner - column), extents.inner, target);
      }
    }
  });
  if (pieces > 1) fold<kOp>(totals, {outer, pieces, inner}, out);
}

void fold(ReduceOp op, const LocalTensor& x, Extents extents, const LocalTensor& out) {
  visit_dtype(x.dtype, [&]<class T>() {
    switch (op) {
      case ReduceOp::sum: return fold<BinaryOp::add>(x.data<T>(), extents, out.data<Wide<T>>());
      case ReduceOp::prod: return fold<BinaryOp::mul>(x.data<T>(), extents, out.data<Wide<T>>());
      case ReduceOp::max: return fold<BinaryOp::maximum>(x.data<T>(), extents, out.data<Wide<T>>());
      case ReduceOp::min: return fold<BinaryOp::minimum>(x.data<T>(), extents, out.data<Wide<T>>());
    }
  });
}

// Reduces the innermost run of dims that are neighbours in memory, and returns whether any are left.
bool reduce_innermost_run(ReduceOp op, LocalTensor& x, DimSet dims) {
  const Shape order = x.memory_order();
  Shape shape = x.shape;
  Extents extents;
  bool more = false;
  for (int position = x.dim() - 1; position >= 0; --position) {
    const int64_t dim = order[position];
    if (dims.contains(dim) && extents.outer == 1) {
      extents.reduced *= std::exchange(shape[dim], 1);
    } else {
      (extents.reduced == 1 ? extents.inner : extents.outer) *= shape[dim];
      more |= dims.contains(dim) && shape[dim] != 1;
    }
  }
  const LocalTensor result = LocalTensor::empty(Meta::like(x, shape, wide_dtype(x.dtype)));
  fold(op, x, extents, result);
  x = result;
  return more;
}

void reduce(ReduceOp op, const LocalTensor& x, DimSet dims, double divisor, const LocalTensor& out) {
  LocalTensor totals = x.is_dense() ? x : copy_as(x, Meta::like(x, x.dtype));
  if (x.numel() == 0) {
    // Of the extremes only any and all get here: false and true.
    const Scalar identity = op == ReduceOp::prod || op == ReduceOp::min ? 1.0 : 0.0 / divisor;
    return copy_element({.scalar = identity}, out);
  }
  while (reduce_innermost_run(op, totals, dims)) {
  }
  divisor == 1 ? copy(totals, out) : binary(BinaryOp::div, float64, {&totals}, {.scalar = divisor}, 1, out);
}

template <class T>
int64_t position_of_extreme(const T* x, int64_t length, int64_t stride, bool largest) {
  int64_t found = 0;
  Compute<T> best = x[0];
  for (int64_t i = 1; i < length && !scalar::is_nan(best); ++i) {
    const Compute<T> value = x[i * stride];
    if (largest ? value <= best : value >= best) continue;
    best = value;
    found = i;
  }
  return found;
}

void find_extreme(ReduceOp op, const LocalTensor& x, int dim, const LocalTensor& out) {
  const StridedLoop loop{out, x};  // It stays at position 0 of `dim`, where `out` has size 1.
  const int64_t size = x.shape[dim];
  visit_dtype(x.dtype, [&]<class T>() {
    const auto row = [&](const StridedLoop::Pointers& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) {
        reinterpret_cast<int64_t*>(at[0])[i * loop.step(0)] = position_of_extreme(
            reinterpret_cast<const T*>(at[1]) + i * loop.step(1), size, x.strides[dim], op == ReduceOp::max);
      }
    };
    loop.run_parallel(row, grain_for(size));
  });
}

}  // namespace

ReduceKernels reduce_kernels() { return {reduce, find_extreme}; }

}  // namespace oneflow::detail::cpu
