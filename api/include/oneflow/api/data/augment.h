#pragma once

#include <optional>

#include "oneflow/api/data/adjust.h"
#include "oneflow/api/data/random.h"

// Random changes for training. They throw as those of transforms.h do, and ValueError for an option out of range.

namespace oneflow::data {

/// The bounds of a random number.
struct Range {
  double low;
  double high;
};

/// Options of random_resized_crop.
struct RandomCropOptions {
  Range scale = {0.08, 1};           ///< The share of the image's area.
  Range ratio = {3.0 / 4, 4.0 / 3};  ///< Width over height.
  Interpolation interpolation = Interpolation::bilinear;
};

/// A random part, scaled to `size`.
ONEFLOW_API Tensor random_resized_crop(const Tensor& image, Size2d size, Random& random,
                                       const RandomCropOptions& options = {});

/// How far each factor may be from 1, and the hue from its own in turns of the colour wheel.
struct ColorJitterOptions {
  double brightness = 0;
  double contrast = 0;
  double saturation = 0;
  double hue = 0;
};

/// Adjusts those four by random amounts, in random order.
ONEFLOW_API Tensor color_jitter(const Tensor& image, Random& random, const ColorJitterOptions& options);

/// The defaults are timm's "rand-m9-mstd0.5-inc1".
struct RandAugmentOptions {
  int num_ops = 2;
  double magnitude = 9;  ///< From 0 to 10.
  double magnitude_std = 0.5;
  double probability = 0.5;  ///< That a chosen op is applied.
};

/// timm's RandAugment, with its 15 ops that grow with the magnitude.
ONEFLOW_API Tensor rand_augment(const Tensor& image, Random& random, const RandAugmentOptions& options = {},
                                const WarpOptions& warp = {Interpolation::bicubic, {128, 128, 128}});

/// Options of random_erasing.
struct RandomErasingOptions {
  double probability = 0.5;
  Range scale = {0.02, 1.0 / 3};
  Range ratio = {0.3, 1 / 0.3};
};

/// Overwrites a random rectangle of a normalised float32 image with standard normal noise, as timm's "pixel" mode does.
ONEFLOW_API Tensor random_erasing(const Tensor& image, Random& random, const RandomErasingOptions& options = {});

/// The steps of augment, in order. The defaults are torchvision's recipe for training on ImageNet.
struct AugmentOptions {
  Size2d size = 224;
  RandomCropOptions crop = {};
  double flip_probability = 0.5;
  std::optional<RandAugmentOptions> rand_augment = {};  ///< It interpolates as the crop does, and fills with the mean.
  ColorJitterOptions color_jitter = {};
  Rgb mean = PreprocessOptions().mean;
  Rgb std = PreprocessOptions().std;
  RandomErasingOptions erasing = {.probability = 0};
};

/// What Swin Transformer was trained with: bicubic crops, RandAugment, and erasing in a quarter of the images.
inline AugmentOptions swin_recipe() {
  return {.crop = {.interpolation = Interpolation::bicubic},
          .rand_augment = RandAugmentOptions(),
          .erasing = {.probability = 0.25}};
}

/// A whole training recipe, from an image to a normalised float32 one.
ONEFLOW_API Tensor augment(const Tensor& image, Random& random, const AugmentOptions& options = {});

}  // namespace oneflow::data
