#include "cpu/reduce/extreme.h"

#include "cpu/reduce/fold.h"
#include "cpu/strided_loop.h"

namespace oneflow::detail::cpu {
namespace {

template <BinaryOp kOp, class T>
struct Search {
  using Value = Compute<T>;

  /// The first NaN wins, and otherwise the first of equals.
  ONEFLOW_INLINE static bool beats(Value value, Value best) {
    const bool loses = kOp == BinaryOp::maximum ? value <= best : value >= best;
    return !loses & !scalar::is_nan(best);
  }

  static int64_t one_by_one(const T* x, int64_t length, int64_t stride) {
    int64_t found = 0;
    Value best = x[0];
    for (int64_t i = 1; i < length; ++i) {
      if (!beats(x[i * stride], best)) continue;
      best = x[i * stride];
      found = i;
    }
    return found;
  }

  /// Finds the block that holds it with vectors, and searches only that.
  static int64_t along_row(const T* x, int64_t length) {
    constexpr int64_t kBlock = 256;
    if (length <= kBlock) return one_by_one(x, length, 1);
    int64_t found = 0;
    vectorized_if<scalar::Floating<Value>>([=, &found](auto) {
      Value best = x[0];
      for (int64_t first = 0; first < length; first += kBlock) {
        const Value value = Fold<kOp, T>::row(x + first, std::min(kBlock, length - first), kBytesAhead);
        if (!beats(value, best)) continue;
        best = value;
        found = first;
      }
    });
    return found + one_by_one(x + found, std::min(kBlock, length - found), 1);
  }

  /// For `width` adjacent columns of `rows` elements.
  static void down_columns(const T* x, int64_t rows, int64_t stride, int64_t width, int64_t* out, int64_t out_step) {
    Value best[kColumnTile];
    int64_t found[kColumnTile];
    std::copy_n(x, width, best);
    std::fill_n(found, width, 0);
    vectorized_if<scalar::Floating<Value>>([&](auto) {
      for (int64_t row = 1; row < rows; ++row) {
#pragma omp simd
        for (int64_t i = 0; i < width; ++i) {
          const Value value = x[row * stride + i];
          const bool wins = beats(value, best[i]);
          found[i] = wins ? row : found[i];
          best[i] = wins ? value : best[i];
        }
      }
    });
    for (int64_t i = 0; i < width; ++i) out[i * out_step] = found[i];
  }

  static void run(const LocalTensor& x, int dim, const LocalTensor& out) {
    const StridedLoop loop{out, x};  // It stays at position 0 of `dim`, where `out` has size 1.
    const int64_t size = x.shape[dim];
    const int64_t stride = x.strides[dim];
    const auto row = [&](const StridedLoop::Pointers& at, int64_t length) {
      auto* const positions = reinterpret_cast<int64_t*>(at[0]);
      const auto* const values = reinterpret_cast<const T*>(at[1]);
      const bool by_columns = loop.step(1) == 1;
      for (int64_t i = 0; i < length; i += by_columns ? kColumnTile : 1) {
        const T* const first = values + i * loop.step(1);
        int64_t* const position = positions + i * loop.step(0);
        if (by_columns) {
          down_columns(first, size, stride, std::min(kColumnTile, length - i), position, loop.step(0));
        } else {
          *position = stride == 1 ? along_row(first, size) : one_by_one(first, size, stride);
        }
      }
    };
    loop.run_parallel(row, grain_for(size));
  }
};

}  // namespace

void find_extreme(ReduceOp op, const LocalTensor& x, int dim, const LocalTensor& out) {
  visit_dtype(x.dtype, [&]<class T>() {
    (op == ReduceOp::max ? Search<BinaryOp::maximum, Read<T>>::run : Search<BinaryOp::minimum, Read<T>>::run)(x, dim,
                                                                                                              out);
  });
}

}  // namespace oneflow::detail::cpu
