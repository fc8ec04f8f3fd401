#pragma once

#include <cstdint>

#include "oneflow/functional/tensor.h"

namespace oneflow::detail {

inline constexpr int64_t kChannels = 3;

/// A rectangle of an image, in pixels.
struct Window {
  int64_t top;
  int64_t left;
  int64_t height;
  int64_t width;
};

/// Rows of interleaved 8-bit RGB, and the tensor that keeps them alive.
struct Pixels {
  Tensor owner;
  uint8_t* data;
  int64_t height;
  int64_t width;
  int64_t row_stride;

  /// Uninitialised, with no gaps between rows. The owner is the image in its public form.
  static Pixels allocate(Size2d size);
  /// Checks that `image` is one, and copies it only if its layout is another.
  static Pixels of(const Tensor& image);
  /// The same, but always a copy as allocate() makes it.
  static Pixels copy_of(const Tensor& image);

  uint8_t* row(int64_t y) const { return data + y * row_stride; }
  Size2d size() const { return {height, width}; }
  /// A view of a part, which must lie inside.
  Pixels crop(const Window& window) const {
    return {owner, row(window.top) + window.left * kChannels, window.height, window.width, row_stride};
  }
};

/// Throws ValueError unless an image of that size may be made.
void require_output_size(Size2d size);

/// An uninitialised (3, H, W) tensor with the channels innermost.
Tensor empty_image(Size2d size, DType dtype);

}  // namespace oneflow::detail
