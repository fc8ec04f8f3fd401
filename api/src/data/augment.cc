#include "oneflow/api/data/augment.h"

#include <algorithm>

#include "data/edits.h"
#include "data/normalizer.h"
#include "data/ranges.h"
#include "data/recipes.h"
#include "data/resample.h"

namespace oneflow {
namespace detail {
namespace {

using namespace data;

void check_shape_ranges(Range scale, Range ratio) {
  constexpr double kMost = 1e6;
  require_between("the lowest scale", scale.low, 0, kMost);
  require_between("the highest scale", scale.high, scale.low, kMost);
  require_between("the lowest ratio", ratio.low, 1 / kMost, kMost);
  require_between("the highest ratio", ratio.high, ratio.low, kMost);
}

void check(const ColorJitterOptions& options) {
  require_between("brightness", options.brightness, 0, FLT_MAX);
  require_between("contrast", options.contrast, 0, FLT_MAX);
  require_between("saturation", options.saturation, 0, FLT_MAX);
  require_between("hue", options.hue, 0, 0.5);
}

void check(const RandAugmentOptions& options) {
  require_between("num_ops", options.num_ops, 0, 1000);
  require_between("magnitude", options.magnitude, 0, 10);
  require_between("magnitude_std", options.magnitude_std, 0, FLT_MAX);
  require_between("the probability", options.probability, 0, 1);
}

void check(const RandomErasingOptions& options) {
  require_between("the probability", options.probability, 0, 1);
  check_shape_ranges(options.scale, options.ratio);
}

/// A rectangle of random area and aspect ratio that is no larger than `most`, or none after ten tries.
std::optional<Window> draw_window(Size2d image, Size2d most, Range scale, Range ratio, Random& random) {
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = static_cast<double>(image.height * image.width) * random.uniform(scale.low, scale.high);
    const double aspect = std::exp(random.uniform(std::log(ratio.low), std::log(ratio.high)));
    const int64_t width = std::llrint(std::sqrt(area * aspect));
    const int64_t height = std::llrint(std::sqrt(area / aspect));
    if (width == 0 || height == 0 || width > most.width || height > most.height) continue;
    return Window{random.integer(0, image.height - height + 1), random.integer(0, image.width - width + 1), height,
                  width};
  }
  return {};
}

Pixels resized(const Pixels& source, Size2d size, Interpolation interpolation) {
  Pixels output = Pixels::allocate(size);
  resample(source, size, 0, 0, interpolation, output);
  return output;
}

void jitter(const Pixels& pixels, Random& random, const ColorJitterOptions& options) {
  using Edit = void (*)(const Pixels&, double);
  std::pair<Edit, double> edits[] = {{edit::brightness, options.brightness},
                                     {edit::contrast, options.contrast},
                                     {edit::saturation, options.saturation},
                                     {edit::hue, options.hue}};
  for (int64_t next = 0; next < std::ssize(edits); ++next) {
    std::swap(edits[next], edits[random.integer(next, std::ssize(edits))]);
    const auto [apply, most] = edits[next];
    if (most == 0) continue;
    apply(pixels, apply == edit::hue ? random.uniform(-most, most) : random.uniform(std::max(1 - most, 0.0), 1 + most));
  }
}

void erase(const Tensor& dense, Random& random, const RandomErasingOptions& options) {
  if (!random.chance(options.probability)) return;
  const Size2d size(dense.size(1), dense.size(2));
  const auto window = draw_window(size, {size.height - 1, size.width - 1}, options.scale, options.ratio, random);
  if (!window) return;
  for (int64_t y = window->top; y < window->top + window->height; ++y) {
    random.fill_normal(dense.data_ptr<float>() + (y * size.width + window->left) * kChannels,
                       window->width * kChannels);
  }
}

}  // namespace

void check_recipe(const AugmentOptions& options) {
  require_output_size(options.size);
  check_shape_ranges(options.crop.scale, options.crop.ratio);
  require_between("flip_probability", options.flip_probability, 0, 1);
  if (options.rand_augment) check(*options.rand_augment);
  check(options.color_jitter);
  check(options.erasing);
  [[maybe_unused]] const Normalizer checked(options.mean, options.std);
}

Window draw_crop(Size2d image, Random& random, const RandomCropOptions& options) {
  if (const auto window = draw_window(image, image, options.scale, options.ratio, random)) return *window;
  // The largest centred part whose aspect ratio is in range.
  const auto at_most = [](int64_t side, double wanted) { return std::clamp<int64_t>(std::llrint(wanted), 1, side); };
  const int64_t height = at_most(image.height, static_cast<double>(image.width) / options.ratio.low);
  const int64_t width = at_most(image.width, static_cast<double>(image.height) * options.ratio.high);
  return {(image.height - height) / 2, (image.width - width) / 2, height, width};
}

void augment_crop(const Pixels& crop, Random& random, const AugmentOptions& options, const Tensor& output) {
  const Pixels pixels = resized(crop, options.size, options.crop.interpolation);
  if (random.chance(options.flip_probability)) edit::hflip(pixels);
  if (options.rand_augment) {
    WarpOptions warp = {options.crop.interpolation};
    std::ranges::transform(options.mean, warp.fill.begin(),
                           [](double mean) { return std::lrint(std::clamp(mean, 0.0, 1.0) * 255); });
    rand_augment(pixels, random, *options.rand_augment, warp);
  }
  jitter(pixels, random, options.color_jitter);
  Normalizer(options.mean, options.std).write(pixels, output);
  erase(output, random, options.erasing);
}

}  // namespace detail

namespace data {

using detail::in_context;
using detail::Pixels;

Tensor random_resized_crop(const Tensor& image, Size2d size, Random& random, const RandomCropOptions& options) {
  return in_context("random_resized_crop", [&] {
    detail::require_output_size(size);
    detail::check_shape_ranges(options.scale, options.ratio);
    const Pixels source = Pixels::of(image);
    return detail::resized(source.crop(detail::draw_crop(source.size(), random, options)), size, options.interpolation)
        .owner;
  });
}

Tensor color_jitter(const Tensor& image, Random& random, const ColorJitterOptions& options) {
  return in_context("color_jitter", [&] {
    detail::check(options);
    const Pixels copy = Pixels::copy_of(image);
    detail::jitter(copy, random, options);
    return copy.owner;
  });
}

Tensor rand_augment(const Tensor& image, Random& random, const RandAugmentOptions& options, const WarpOptions& warp) {
  return in_context("rand_augment", [&] {
    detail::check(options);
    const Pixels copy = Pixels::copy_of(image);
    detail::rand_augment(copy, random, options, warp);
    return copy.owner;
  });
}

Tensor random_erasing(const Tensor& image, Random& random, const RandomErasingOptions& options) {
  return in_context("random_erasing", [&] {
    detail::check(options);
    detail::require<ShapeError>(image.dim() == 3 && image.size(0) == detail::kChannels,
                                "expected an image of shape (3, H, W), got {}", image.shape());
    detail::require<DTypeError>(image.dtype() == float32, "expected a float32 image, got {}", image.dtype());
    Tensor copy = detail::empty_image({image.size(1), image.size(2)}, float32).copy_(image.detach());
    detail::erase(copy, random, options);
    return copy;
  });
}

Tensor augment(const Tensor& image, Random& random, const AugmentOptions& options) {
  return in_context("augment", [&] {
    detail::check_recipe(options);
    const Pixels source = Pixels::of(image);
    Tensor output = detail::empty_image(options.size, float32);
    detail::augment_crop(source.crop(detail::draw_crop(source.size(), random, options.crop)), random, options, output);
    return output;
  });
}

}  // namespace data
}  // namespace oneflow
