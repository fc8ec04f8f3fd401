#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/linear/conv_shape.h"
#include "cpu/linear/microkernels.h"
#include "cpu/linear/partition.h"

namespace oneflow::detail::cpu::winograd {

/// A tile has this many outputs along each side.
inline constexpr int kTile = 4;

/// The products that a tile takes for each pair of channels. Each makes one matrix product, over all tiles.
inline constexpr int kPlanes = 36;

/// A stride for planes of `floats`. An odd number of cache lines spreads a transform's 36 streams over the cache sets.
constexpr int64_t plane_stride(int64_t floats) { return (ceil_div(floats, kLine) | 1) * kLine; }

inline int64_t tile_count(int64_t batch, const ConvAxis& y, const ConvAxis& x) {
  return batch * ceil_div(y.output, kTile) * ceil_div(x.output, kTile);
}

/// The squares of `kSize` pixels that the tiles cover in the input (6) or in the output (4) of a convolution. They are
/// given as pointers to `T`, which is float, whatever the images hold.
template <class T, int kSize>
class Squares {
 public:
  template <class Element>
  Squares(Element* images, int64_t channels, const ConvAxis& y, const ConvAxis& x)
      : images_(reinterpret_cast<T*>(images)), size_(sizeof(Element)), pixel_(floats(channels)), y_(y), x_(x) {}

  /// Points `square` at `channel` of each pixel of `tile`, or at `outside` for a pixel beyond the image.
  void find(int64_t tile, int64_t channel, T* outside, T** square) const {
    const auto [image, top, left] = corner(tile);
    for (int64_t y = top; y < top + kSize; ++y) {
      const int64_t row = (image * y_.pixels + y) * x_.pixels;
      for (int64_t x = left; x < left + kSize; ++x) {
        *square++ = y_.has(y) && x_.has(x) ? images_ + (row + x) * pixel_ + floats(channel) : outside;
      }
    }
  }

  /// Asks for the last kTile rows and columns of each square: its neighbours hold the others.
  void prefetch(Range tiles, Range channels, PrefetchQueue& queue) const {
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) {
      const auto [image, top, left] = corner(tile);
      const Range rows = y_.fresh(top);
      const Range columns = x_.fresh(left);
      for (int64_t y = rows.begin; y < rows.end; ++y) {
        for (int64_t x = columns.begin; x < columns.end; ++x) {
          queue.add(images_ + ((image * y_.pixels + y) * x_.pixels + x) * pixel_ + floats(channels.begin),
                    floats(channels.size()));
        }
      }
    }
  }

 private:
  struct Side {
    explicit Side(const ConvAxis& axis)
        : pixels(kSize == kTile ? axis.output : axis.input),
          tiles(ceil_div(axis.output, kTile)),
          origin(kSize == kTile ? 0 : -axis.padding) {}

    bool has(int64_t position) const { return position >= 0 && position < pixels; }
    Range fresh(int64_t start) const {
      return {std::max<int64_t>(start == origin ? start : start + kSize - kTile, 0), std::min(start + kSize, pixels)};
    }

    int64_t pixels;
    int64_t tiles;
    int64_t origin;
  };

  struct Corner {
    int64_t image;
    int64_t top;
    int64_t left;
  };

  int64_t floats(int64_t elements) const { return static_cast<int64_t>(elements * size_ / sizeof(float)); }

  Corner corner(int64_t tile) const {
    const int64_t band = tile / x_.tiles;
    return {band / y_.tiles, y_.origin + band % y_.tiles * kTile, x_.origin + tile % x_.tiles * kTile};
  }

  T* images_;
  size_t size_;    // Of an element.
  int64_t pixel_;  // In floats.
  Side y_;
  Side x_;
};

using InputSquares = Squares<const float, kTile + 2>;
using GradSquares = Squares<const float, kTile>;

/// WinogradConv::weight_grad, into float32.
void weight_grad(const Microkernels& kernels, const ConvShape& shape, const GradSquares& dy, const InputSquares& x,
                 float* dweight);

}  // namespace oneflow::detail::cpu::winograd
