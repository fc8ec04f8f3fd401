#include "oneflow/api/data/transforms.h"

#include <algorithm>
#include <cmath>

#include "data/pixels.h"
#include "data/resample.h"
#include "oneflow/api/data/image.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::data {
namespace {

using detail::in_context;
using detail::kChannels;
using detail::Pixels;
using detail::require;

Pixels allocate_output(Size2d size) {
  require<ValueError>(size.height > 0 && size.width > 0, "the output's size must be positive, got {}", size);
  require<ValueError>(
      size.height <= kMaxImageSide && size.width <= kMaxImageSide && size.height * size.width <= kMaxImagePixels,
      "an output of size {} is over the limit of {} pixels, or {} a side", size, kMaxImagePixels, kMaxImageSide);
  return Pixels::allocate(size);
}

Size2d with_shorter_side(Size2d source, int64_t size) {
  require<ValueError>(size > 0 && size <= kMaxImageSide, "the size must be from 1 to {}, got {}", kMaxImageSide, size);
  if (source.width <= source.height) return {size * source.height / source.width, size};
  return {size, size * source.width / source.height};
}

Pixels scale(const Pixels& source, Size2d size, Interpolation interpolation) {
  Pixels output = allocate_output(size);
  resample(source, size, 0, 0, interpolation, output);
  return output;
}

// Where a centred crop meets one axis of the image.
struct Overlap {
  int64_t in_image;
  int64_t in_crop;
  int64_t length;
};

Overlap centred(int64_t image, int64_t crop) {
  if (crop > image) return {0, (crop - image) / 2, image};
  // torchvision uses Python's round(), which takes a half to the even neighbour.
  const int64_t half = (image - crop) / 2;
  return {half + ((image - crop) % 2) * (half % 2), 0, crop};
}

Pixels scale_and_crop(const Pixels& source, Size2d scaled, Size2d crop, Interpolation interpolation) {
  Pixels output = allocate_output(crop);
  const Overlap rows = centred(scaled.height, crop.height);
  const Overlap columns = centred(scaled.width, crop.width);
  if (Size2d(rows.length, columns.length) != crop) std::fill_n(output.data, output.height * output.row_stride, 0);
  resample(source, scaled, rows.in_image, columns.in_image, interpolation,
           output.crop({rows.in_crop, columns.in_crop, rows.length, columns.length}));
  return output;
}

Tensor to_normalized(const Pixels& source, const Rgb& mean, const Rgb& std) {
  // A table costs less than the two divisions that give torchvision's very bits.
  float table[kChannels][256];
  for (int64_t channel = 0; channel < kChannels; ++channel) {
    const auto shift = static_cast<float>(mean[channel]);
    const auto spread = static_cast<float>(std[channel]);
    require<ValueError>(std::isfinite(shift), "mean must be finite, got {}", mean[channel]);
    require<ValueError>(std::isfinite(spread) && spread > 0, "std must be positive and finite, got {}", std[channel]);
    for (int level = 0; level < 256; ++level)
      table[channel][level] = (static_cast<float>(level) / 255 - shift) / spread;
  }

  Tensor result = detail::empty_image(source.size(), float32);
  auto* out = result.data_ptr<float>();
  for (int64_t y = 0; y < source.height; ++y) {
    const uint8_t* in = source.row(y);
    for (int64_t x = 0; x < source.width; ++x) {
      for (const auto& levels : table) *out++ = levels[*in++];
    }
  }
  return result;
}

}  // namespace

Tensor resize(const Tensor& image, Size2d size, Interpolation interpolation) {
  return in_context("resize", [&] { return scale(Pixels::of(image), size, interpolation).owner; });
}

Tensor resize_shorter_side(const Tensor& image, int64_t size, Interpolation interpolation) {
  return in_context("resize_shorter_side", [&] {
    const Pixels source = Pixels::of(image);
    return scale(source, with_shorter_side(source.size(), size), interpolation).owner;
  });
}

Tensor center_crop(const Tensor& image, Size2d size) {
  return in_context("center_crop", [&] {
    const Pixels source = Pixels::of(image);
    return scale_and_crop(source, source.size(), size, Interpolation::nearest).owner;
  });
}

Tensor normalize(const Tensor& image, const Rgb& mean, const Rgb& std) {
  return in_context("normalize", [&] { return to_normalized(Pixels::of(image), mean, std); });
}

Tensor preprocess(const Tensor& image, const PreprocessOptions& options) {
  return in_context("preprocess", [&] {
    const Pixels source = Pixels::of(image);
    const Size2d scaled = with_shorter_side(source.size(), options.size);
    return to_normalized(scale_and_crop(source, scaled, options.crop, options.interpolation), options.mean,
                         options.std);
  });
}

}  // namespace oneflow::data
