#pragma once

#include <array>
#include <cstdint>

#include "oneflow/functional/tensor.h"

// These take an image as image.h describes it, in any layout, and return a new tensor with the values that torchvision
// gives for a Pillow image. They throw ShapeError, DTypeError or DeviceError for another tensor, and ValueError for a
// size that is not positive or is over image.h's limits.

namespace oneflow::data {

/// Bilinear and bicubic are antialiased: when shrinking, they average over all the pixels that are merged.
enum class Interpolation : uint8_t { nearest, bilinear, bicubic };

/// A number for each of red, green and blue.
using Rgb = std::array<double, 3>;

/// Scales to exactly `size`, whatever the aspect ratio.
ONEFLOW_API Tensor resize(const Tensor& image, Size2d size, Interpolation interpolation = Interpolation::bilinear);

/// Scales the shorter side to `size`, and the longer one in proportion, rounded down.
ONEFLOW_API Tensor resize_shorter_side(const Tensor& image, int64_t size,
                                       Interpolation interpolation = Interpolation::bilinear);

/// The middle of the image, padded with black where it is smaller than `size`.
ONEFLOW_API Tensor center_crop(const Tensor& image, Size2d size);

/// The part of that size from (`top`, `left`) on. Throws IndexError unless it lies inside the image.
ONEFLOW_API Tensor crop(const Tensor& image, int64_t top, int64_t left, Size2d size);

/// (image / 255 - mean) / std, in float32. Throws ValueError unless `mean` is finite and `std` finite and positive.
ONEFLOW_API Tensor normalize(const Tensor& image, const Rgb& mean, const Rgb& std);

/// The defaults are torchvision's recipe for evaluating on ImageNet.
struct PreprocessOptions {
  int64_t size = 256;  ///< Of the shorter side, after resizing.
  Size2d crop = 224;
  Interpolation interpolation = Interpolation::bilinear;
  Rgb mean = {0.485, 0.456, 0.406};
  Rgb std = {0.229, 0.224, 0.225};
  bool stretch = false;  ///< Resizes both sides to `size`, whatever the aspect ratio.
};

/// resize_shorter_side, center_crop and normalize in one. It computes only the pixels inside the crop, so it is
/// faster, and takes any aspect ratio.
ONEFLOW_API Tensor preprocess(const Tensor& image, const PreprocessOptions& options = {});

}  // namespace oneflow::data
