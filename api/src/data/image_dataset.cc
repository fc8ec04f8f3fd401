#include "oneflow/api/data/image_dataset.h"

#include "data/normalizer.h"
#include "data/recipes.h"
#include "oneflow/core/internal/check.h"
#include "oneflow/functional/creation.h"

namespace oneflow::data {
namespace {

using Function = std::function<Tensor(const Tensor&, Random&)>;

/// None for a function.
std::optional<Size2d> output_size(const Transform& transform) {
  if (const auto* options = std::get_if<PreprocessOptions>(&transform)) return options->crop;
  if (const auto* options = std::get_if<AugmentOptions>(&transform)) return options->size;
  return {};
}

bool is_dense_image(const Tensor& input, Size2d size) {
  return input.defined() && !input.is_global() && input.device().is_cpu() && input.dtype() == float32 &&
         input.shape() == Shape{detail::kChannels, size.height, size.width} && input.permute({1, 2, 0}).is_contiguous();
}

}  // namespace

ImageDataset::ImageDataset(Transform transform) : transform_(std::move(transform)) {
  detail::in_context("the transform", [&] {
    if (const auto* options = std::get_if<PreprocessOptions>(&transform_)) return detail::check_recipe(*options);
    if (const auto* options = std::get_if<AugmentOptions>(&transform_)) return detail::check_recipe(*options);
    detail::require<ValueError>(std::get<Function>(transform_) != nullptr, "the function is empty");
  });
}

void ImageDataset::write_input(int64_t index, Random& random, const Tensor& input) const {
  if (const auto* options = std::get_if<AugmentOptions>(&transform_)) {
    const auto choose = [&](Size2d size) { return detail::draw_crop(size, random, options->crop); };
    return detail::augment_crop(read(index, choose), random, *options, input);
  }
  const auto& options = std::get<PreprocessOptions>(transform_);
  detail::Normalizer(options.mean, options.std).write(detail::scaled_centre(read(index, {}), options), input);
}

Sample ImageDataset::get(int64_t index, Random& random) const {
  const Tensor target = tensor(label(index));
  if (const std::optional<Size2d> size = output_size(transform_)) {
    const Tensor input = detail::empty_image(*size, float32);
    write_input(index, random, input);
    return {input, target};
  }
  const Tensor image = read(index, {}).owner;
  return {detail::in_context(describe(index), [&] { return std::get<Function>(transform_)(image, random); }), target};
}

void ImageDataset::get_into(int64_t index, Random& random, const Sample& slot) const {
  if (const std::optional<Size2d> size = output_size(transform_); size && is_dense_image(slot.input, *size)) {
    slot.target.fill_(label(index));
    return write_input(index, random, slot.input);
  }
  const Sample sample = get(index, random);
  detail::in_context(describe(index), [&] { copy_into(slot, sample); });
}

}  // namespace oneflow::data
