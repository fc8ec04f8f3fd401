#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/linear/microkernels.h"
#include "cpu/linear/vector.h"

// Winograd's F(4, 3) gets four outputs of a three-tap filter from six products: y = A'(G w * B'x). Its weight gradient
// is dw = G'(A dy * B'x). Each matrix below is applied down the columns of a square, and then along its rows.

namespace oneflow::detail::cpu::winograd {

// The interpolation points are 0, +-p, +-q and infinity. Pairs of opposite sign share their even and odd terms, and a
// product pq near 1 keeps the powers of the points, and with them the rounding errors, small.
inline constexpr float kP = 0.625F;
inline constexpr float kQ = 1.5F;
inline constexpr float kP2 = kP * kP;
inline constexpr float kQ2 = kQ * kQ;

// The reciprocals of Lagrange's denominators.
inline constexpr float kScale0 = 1 / (kP2 * kQ2);
inline constexpr float kScaleP = 1 / (2 * kP2 * (kP2 - kQ2));
inline constexpr float kScaleQ = 1 / (2 * kQ2 * (kQ2 - kP2));

template <class V>
ONEFLOW_INLINE void plus_and_minus(const V& even, float factor, const V& odd, V* out) {
  out[0] = even + factor * odd;
  out[1] = even - factor * odd;
}

/// B'
struct Input {
  static constexpr int size = 6;

  template <class V>
  ONEFLOW_INLINE static void apply(const V* x, V* out) {
    out[0] = x[4] - (kP2 + kQ2) * x[2] + kP2 * kQ2 * x[0];
    plus_and_minus<V>(x[4] - kQ2 * x[2], kP, x[3] - kQ2 * x[1], out + 1);
    plus_and_minus<V>(x[4] - kP2 * x[2], kQ, x[3] - kP2 * x[1], out + 3);
    out[5] = x[5] - (kP2 + kQ2) * x[3] + kP2 * kQ2 * x[1];
  }
};

/// G
struct Weight {
  static constexpr int size = 3;

  template <class V>
  ONEFLOW_INLINE static void apply(const V* w, V* out) {
    out[0] = kScale0 * w[0];
    plus_and_minus<V>(kScaleP * w[0] + kScaleP * kP2 * w[2], kScaleP * kP, w[1], out + 1);
    plus_and_minus<V>(kScaleQ * w[0] + kScaleQ * kQ2 * w[2], kScaleQ * kQ, w[1], out + 3);
    out[5] = w[2];
  }
};

/// A
struct OutputGrad {
  static constexpr int size = 4;

  template <class V>
  ONEFLOW_INLINE static void apply(const V* dy, V* out) {
    out[0] = dy[0];
    plus_and_minus<V>(dy[0] + kP2 * dy[2], kP, dy[1] + kP2 * dy[3], out + 1);
    plus_and_minus<V>(dy[0] + kQ2 * dy[2], kQ, dy[1] + kQ2 * dy[3], out + 3);
    out[5] = dy[3];
  }
};

/// A'
struct Output {
  static constexpr int size = 4;

  template <class V>
  ONEFLOW_INLINE static void apply(const V* m, V* y) {
    const V even_p = m[1] + m[2];
    const V odd_p = m[1] - m[2];
    const V even_q = m[3] + m[4];
    const V odd_q = m[3] - m[4];
    y[0] = m[0] + even_p + even_q;
    y[1] = kP * odd_p + kQ * odd_q;
    y[2] = kP2 * even_p + kQ2 * even_q;
    y[3] = m[5] + kP2 * kP * odd_p + kQ2 * kQ * odd_q;
  }
};

/// G'
struct WeightGrad {
  static constexpr int size = 3;

  template <class V>
  ONEFLOW_INLINE static void apply(const V* m, V* dw) {
    const V even_p = m[1] + m[2];
    const V even_q = m[3] + m[4];
    dw[0] = kScale0 * m[0] + kScaleP * even_p + kScaleQ * even_q;
    dw[1] = kScaleP * kP * (m[1] - m[2]) + kScaleQ * kQ * (m[3] - m[4]);
    dw[2] = m[5] + kScaleP * kP2 * even_p + kScaleQ * kQ2 * even_q;
  }
};

/// How a square's values lie in memory. pairs.h has the forms for bfloat16.
struct DenseFloats {
  template <class V>
  ONEFLOW_INLINE static void read(V& values, const float* line, int64_t index) {
    load(values, line + index);
  }

  template <class V>
  ONEFLOW_INLINE static void write(const V& values, float* line, int64_t index) {
    store(values, line + index);
  }
};

/// Transforms a square of `Matrix::size` into the planes.
template <class R, class Matrix, class Form = DenseFloats>
struct Transform {
  using Vector = typename Tiling<R>::Vector;
  static constexpr int kSize = Matrix::size;

  ONEFLOW_INLINE static void run(const float* const* square, int64_t channels, const Planes& layout) {
    auto [group, plane_stride, group_size, group_stride] = layout;
    for (int64_t first = 0; first < channels; first += group_size, group += group_stride) {
      for (int64_t channel = first; channel < std::min(first + group_size, channels); channel += Tiling<R>::lanes) {
        apply(square, channel, group + (channel - first), plane_stride);
      }
    }
  }

  ONEFLOW_INLINE static void apply(const float* const* square, int64_t channel, float* target, int64_t plane_stride) {
    Vector columns[kSize][6];
    Vector in[kSize];
#pragma GCC unroll 6
    for (int x = 0; x < kSize; ++x) {
#pragma GCC unroll 6
      for (int y = 0; y < kSize; ++y) Form::read(in[y], square[y * kSize + x], channel);
      Matrix::apply(in, columns[x]);
    }
#pragma GCC unroll 6
    for (int y = 0; y < 6; ++y) {
#pragma GCC unroll 6
      for (int x = 0; x < kSize; ++x) in[x] = columns[x][y];
      Vector out[6];
      Matrix::apply(in, out);
#pragma GCC unroll 6
      for (int x = 0; x < 6; ++x) store(out[x], target + (y * 6 + x) * plane_stride);
    }
  }
};

/// Transforms the planes back into a square of `Matrix::size`. `Addend` is a bias, or whether to accumulate.
template <class R, class Matrix, class Addend, class Form = DenseFloats>
struct Restore {
  using Vector = typename Tiling<R>::Vector;
  static constexpr int kSize = Matrix::size;

  ONEFLOW_INLINE static void run(const Planes& layout, int64_t channels, Addend addend, float* const* square) {
    auto [group, plane_stride, group_size, group_stride] = layout;
    for (int64_t first = 0; first < channels; first += group_size, group += group_stride) {
      for (int64_t channel = first; channel < std::min(first + group_size, channels); channel += Tiling<R>::lanes) {
        apply(group + (channel - first), plane_stride, addend, square, channel);
      }
    }
  }

  ONEFLOW_INLINE static void apply(const float* source, int64_t plane_stride, Addend addend, float* const* square,
                                   int64_t channel) {
    Vector rows[6][kSize];
    Vector in[6];
#pragma GCC unroll 6
    for (int y = 0; y < 6; ++y) {
#pragma GCC unroll 6
      for (int x = 0; x < 6; ++x) load(in[x], source + (y * 6 + x) * plane_stride);
      Matrix::apply(in, rows[y]);
    }
#pragma GCC unroll 4
    for (int x = 0; x < kSize; ++x) {
#pragma GCC unroll 6
      for (int y = 0; y < 6; ++y) in[y] = rows[y][x];
      Vector out[kSize];
      Matrix::apply(in, out);
#pragma GCC unroll 4
      for (int y = 0; y < kSize; ++y) {
        float* const target = square[y * kSize + x];
        if (addend) add_from(out[y], source_of(addend, target) + channel);
        Form::write(out[y], target, channel);
      }
    }
  }

  ONEFLOW_INLINE static const float* source_of(const float* bias, const float* /*target*/) { return bias; }
  ONEFLOW_INLINE static const float* source_of(bool /*accumulate*/, const float* target) { return target; }
};

}  // namespace oneflow::detail::cpu::winograd
