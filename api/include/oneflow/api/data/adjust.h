#pragma once

#include <array>
#include <cstdint>

#include "oneflow/api/data/transforms.h"

// Changes of colour and geometry that keep an image's size. Each returns a new image, within one level of what
// torchvision gives for a Pillow image. They throw as those of transforms.h do, and ValueError for a number out of
// range.

namespace oneflow::data {

ONEFLOW_API Tensor hflip(const Tensor& image);  ///< Swaps left and right.

// A factor of 1 changes nothing, and 0 gives black, the mean grey, a grey image or a blurred one.
ONEFLOW_API Tensor adjust_brightness(const Tensor& image, double factor);  ///< Blends with black.
ONEFLOW_API Tensor adjust_contrast(const Tensor& image, double factor);    ///< With the mean grey.
ONEFLOW_API Tensor adjust_saturation(const Tensor& image, double factor);  ///< With the image in grey.
ONEFLOW_API Tensor adjust_sharpness(const Tensor& image, double factor);   ///< With the image blurred.
/// Turns the colour wheel by -0.5 to 0.5 of a full turn.
ONEFLOW_API Tensor adjust_hue(const Tensor& image, double turn);

/// Stretches each channel to the full range.
ONEFLOW_API Tensor autocontrast(const Tensor& image);
/// Flattens each channel's histogram.
ONEFLOW_API Tensor equalize(const Tensor& image);
ONEFLOW_API Tensor invert(const Tensor& image);  ///< 255 less each level.
/// Keeps the highest 0 to 8 bits.
ONEFLOW_API Tensor posterize(const Tensor& image, int bits);
/// Inverts the levels from `threshold` up.
ONEFLOW_API Tensor solarize(const Tensor& image, int threshold);
/// Adds 0 to 255 to the levels below 128.
ONEFLOW_API Tensor solarize_add(const Tensor& image, int amount);

/// Options of affine and rotate.
struct WarpOptions {
  Interpolation interpolation = Interpolation::bilinear;
  std::array<uint8_t, 3> fill = {0, 0, 0};  ///< For what comes from outside the image.
};

/// With Pillow's matrix {a, b, c, d, e, f}: the pixel at (x, y) comes from (ax + by + c, dx + ey + f).
ONEFLOW_API Tensor affine(const Tensor& image, const std::array<double, 6>& matrix, const WarpOptions& options = {});
/// Anticlockwise about the middle.
ONEFLOW_API Tensor rotate(const Tensor& image, double degrees, const WarpOptions& options = {});

}  // namespace oneflow::data
