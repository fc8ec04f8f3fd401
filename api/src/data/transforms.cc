#include "oneflow/api/data/transforms.h"

#include <algorithm>

#include "data/normalizer.h"
#include "data/recipes.h"
#include "data/resample.h"
#include "oneflow/api/data/image.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::data {
namespace {

using detail::in_context;
using detail::Normalizer;
using detail::Pixels;
using detail::require;

Pixels allocate_output(Size2d size) {
  detail::require_output_size(size);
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

Tensor crop(const Tensor& image, int64_t top, int64_t left, Size2d size) {
  return in_context("crop", [&] {
    const Pixels source = Pixels::of(image);
    const Pixels output = allocate_output(size);
    require<IndexError>(
        top >= 0 && left >= 0 && top <= source.height - size.height && left <= source.width - size.width,
        "{} pixels from ({}, {}) on do not lie in an image of size {}", size, top, left, source.size());
    resample(source, source.size(), top, left, Interpolation::nearest, output);
    return output.owner;
  });
}

Tensor normalize(const Tensor& image, const Rgb& mean, const Rgb& std) {
  return in_context("normalize", [&] { return Normalizer(mean, std)(Pixels::of(image)); });
}

Tensor preprocess(const Tensor& image, const PreprocessOptions& options) {
  return in_context("preprocess", [&] {
    const Pixels centre = scaled_centre(Pixels::of(image), options);
    return Normalizer(options.mean, options.std)(centre);
  });
}

}  // namespace oneflow::data

namespace oneflow::detail {

void check_recipe(const data::PreprocessOptions& options) {
  data::with_shorter_side(1, options.size);
  require_output_size(options.crop);
  [[maybe_unused]] const Normalizer checked(options.mean, options.std);
}

Pixels scaled_centre(const Pixels& source, const data::PreprocessOptions& options) {
  const Size2d scaled = data::with_shorter_side(options.stretch ? Size2d(1) : source.size(), options.size);
  return data::scale_and_crop(source, scaled, options.crop, options.interpolation);
}

}  // namespace oneflow::detail
