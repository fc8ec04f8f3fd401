#include <algorithm>
#include <type_traits>

#include "cpu/copy.h"
#include "cpu/linear/conv.h"
#include "cpu/linear/matmul.h"
#include "cpu/parallel.h"
#include "oneflow/core/internal/simd.h"

namespace oneflow::detail::cpu {
namespace {

// Rows of the result that advance together, so that each row of the other operand is fetched once for all of them.
constexpr int64_t kBlock = 16;

// Narrow unsigned types would be promoted to int, which may overflow.
template <class T>
ONEFLOW_INLINE void add_scaled(T* target, std::common_type_t<T, unsigned> scale, const T* source, int64_t count) {
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) target[i] = static_cast<T>(target[i] + scale * source[i]);
}

ONEFLOW_INLINE double dot(const double* a, const double* b, int64_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

// Runs `body(begin, end)`, vectorized, on blocks of the `count` items that each take `work` multiplications.
template <class Body>
void for_blocks(int64_t count, int64_t work, const Body& body) {
  parallel_for(count, grain_for(work), [&](int64_t begin, int64_t end) {
    vectorized([&](auto) {
      for (int64_t first = begin; first < end; first += kBlock) body(first, std::min(first + kBlock, end));
    });
  });
}

// The input pixel that output `pixel` reads through `tap`, or -1 in the padding.
int64_t source_pixel(const ConvShape& shape, int64_t pixel, int64_t tap) {
  const int64_t line = pixel / shape.x.output;
  const int64_t y = shape.y.source(line % shape.y.output, tap / shape.x.kernel);
  const int64_t x = shape.x.source(pixel % shape.x.output, tap % shape.x.kernel);
  if (!shape.y.has_input(y) || !shape.x.has_input(x)) return -1;
  return (line / shape.y.output * shape.y.input + y) * shape.x.input + x;
}

// The output position that reads input `position` through `tap`, or -1.
int64_t reader(const ConvAxis& axis, int64_t position, int64_t tap) {
  const int64_t distance = position - axis.source(0, tap);
  return distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.output ? distance / axis.stride
                                                                                              : -1;
}

int64_t reader_pixel(const ConvShape& shape, int64_t pixel, int64_t tap) {
  const int64_t line = pixel / shape.x.input;
  const int64_t y = reader(shape.y, line % shape.y.input, tap / shape.x.kernel);
  const int64_t x = reader(shape.x, pixel % shape.x.input, tap % shape.x.kernel);
  return y < 0 || x < 0 ? -1 : (line / shape.y.input * shape.y.output + y) * shape.x.output + x;
}

// Calls `visit(pixel, other, filter, weight, channel)` for each tap that joins a pixel of the block to another one, and
// each filter. `weight` is the offset of that filter's tap, and `channel` the first that it reads.
template <auto other_pixel, class Visit>
ONEFLOW_INLINE void for_taps(const ConvShape& shape, int64_t begin, int64_t end, int64_t first_filter,
                             int64_t end_filter, const Visit& visit) {
  const int64_t depth = shape.in_channels / shape.groups;
  const int64_t filters_per_group = shape.out_channels / shape.groups;
  for (int64_t tap = 0; tap < shape.taps(); ++tap) {
    int64_t others[kBlock];
    for (int64_t pixel = begin; pixel < end; ++pixel) others[pixel - begin] = other_pixel(shape, pixel, tap);
    for (int64_t filter = first_filter; filter < end_filter; ++filter) {
      const int64_t weight = (filter * shape.taps() + tap) * depth;
      const int64_t channel = filter / filters_per_group * depth;
      for (int64_t pixel = begin; pixel < end; ++pixel) {
        if (others[pixel - begin] >= 0) visit(pixel, others[pixel - begin], filter, weight, channel);
      }
    }
  }
}

// The rows of `b` are contiguous.
template <class T>
void multiply(const LocalTensor& a, const LocalTensor& b, const LocalTensor& out) {
  constexpr int64_t kColumns = 1024 / sizeof(T);  // Keeps a block of the result in the first cache.
  const int64_t rows = a.shape[1];
  const int64_t depth = a.shape[2];
  const int64_t columns = b.shape[2];
  for_blocks(a.shape[0] * rows, depth * columns, [&](int64_t begin, int64_t end) {
    const T* lefts[kBlock];
    const T* rights[kBlock];
    for (int64_t row = begin; row < end; ++row) {
      lefts[row - begin] = a.data<T>() + row / rows * a.strides[0] + row % rows * a.strides[1];
      rights[row - begin] = b.data<T>() + row / rows * b.strides[0];
    }
    T* const block = out.data<T>() + begin * columns;
    std::fill_n(block, (end - begin) * columns, T{0});
    for (int64_t column = 0; column < columns; column += kColumns) {
      for (int64_t k = 0; k < depth; ++k) {
        for (int64_t row = 0; row < end - begin; ++row) {
          add_scaled(block + row * columns + column, lefts[row][k * a.strides[2]],
                     rights[row] + k * b.strides[1] + column, std::min(kColumns, columns - column));
        }
      }
    }
  });
}

}  // namespace

void PlainConv::forward(const ConvShape& shape, const double* x, const double* weight, const double* bias,
                        double* y) const {
  const int64_t depth = shape.in_channels / shape.groups;
  const int64_t filters = shape.out_channels;
  for_blocks(shape.out_pixels(), filters * shape.taps() * depth, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin * filters; i < end * filters; ++i) y[i] = bias ? bias[i % filters] : 0;
    for_taps<source_pixel>(shape, begin, end, 0, filters, [&](auto out, auto in, auto filter, auto tap, auto channel) {
      y[out * filters + filter] += dot(x + in * shape.in_channels + channel, weight + tap, depth);
    });
  });
}

void PlainConv::input_grad(const ConvShape& shape, const double* dy, const double* weight, double* dx) const {
  const int64_t depth = shape.in_channels / shape.groups;
  const int64_t filters = shape.out_channels;
  for_blocks(shape.in_pixels(), filters * shape.taps() * depth, [&](int64_t begin, int64_t end) {
    std::fill(dx + begin * shape.in_channels, dx + end * shape.in_channels, 0.0);
    for_taps<reader_pixel>(shape, begin, end, 0, filters, [&](auto in, auto out, auto filter, auto tap, auto channel) {
      add_scaled(dx + in * shape.in_channels + channel, dy[out * filters + filter], weight + tap, depth);
    });
  });
}

void PlainConv::weight_grad(const ConvShape& shape, const double* dy, const double* x, double* dweight) const {
  const int64_t depth = shape.in_channels / shape.groups;
  const int64_t pixels = shape.out_pixels();
  for_blocks(shape.out_channels, pixels * shape.taps() * depth, [&](int64_t begin, int64_t end) {
    std::fill(dweight + begin * shape.taps() * depth, dweight + end * shape.taps() * depth, 0.0);
    const auto add = [&](auto out, auto in, auto filter, auto tap, auto channel) {
      add_scaled(dweight + tap, dy[out * shape.out_channels + filter], x + in * shape.in_channels + channel, depth);
    };
    for (int64_t first = 0; first < pixels; first += kBlock) {
      for_taps<source_pixel>(shape, first, std::min(first + kBlock, pixels), begin, end, add);
    }
  });
}

void plain_matmul(const LocalTensor& a, const LocalTensor& b, const LocalTensor& out) {
  LocalTensor right = b;
  if (b.shape[2] > 1 && b.strides[2] != 1) {
    right = LocalTensor::empty(Meta::contiguous(b.shape, b.dtype));
    copy(b, right);
  }
  // Signed products that wrap have the bits of unsigned ones.
  switch (out.dtype) {
    case float64: return multiply<double>(a, right, out);
    case int64: return multiply<uint64_t>(a, right, out);
    case int32: return multiply<uint32_t>(a, right, out);
    case int16: return multiply<uint16_t>(a, right, out);
    default: return multiply<uint8_t>(a, right, out);
  }
}

}  // namespace oneflow::detail::cpu
