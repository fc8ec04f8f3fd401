#include <algorithm>

#include "data/edits.h"
#include "data/recipes.h"

namespace oneflow::detail {
namespace {

enum class Op : uint8_t {
  autocontrast,
  equalize,
  invert,
  rotate,
  posterize,
  solarize,
  solarize_add,
  saturation,
  contrast,
  brightness,
  sharpness,
  shear_x,
  shear_y,
  translate_x,
  translate_y,
  count
};

constexpr double kMostMagnitude = 10;

/// `strength` is from 0 to 1, and `sign` picks the direction of the ops that have two.
void apply(Op op, const Pixels& pixels, double strength, double sign, const data::WarpOptions& warp) {
  const double factor = std::max(1 + sign * strength * 0.9, 0.1);
  const double shear = sign * strength * 0.3;
  const double shift = sign * strength * 0.45;
  const auto up_to = [&](int most) { return static_cast<int>(strength * most); };
  switch (op) {
    case Op::autocontrast: return edit::autocontrast(pixels);
    case Op::equalize: return edit::equalize(pixels);
    case Op::invert: return edit::invert(pixels);
    case Op::rotate: return edit::rotate(pixels, sign * strength * 30, warp);
    case Op::posterize: return edit::posterize(pixels, 4 - up_to(4));
    case Op::solarize: return edit::solarize(pixels, 256 - up_to(256));
    case Op::solarize_add: return edit::solarize_add(pixels, up_to(110));
    case Op::saturation: return edit::saturation(pixels, factor);
    case Op::contrast: return edit::contrast(pixels, factor);
    case Op::brightness: return edit::brightness(pixels, factor);
    case Op::sharpness: return edit::sharpness(pixels, factor);
    case Op::shear_x: return edit::affine(pixels, {1, shear, 0, 0, 1, 0}, warp);
    case Op::shear_y: return edit::affine(pixels, {1, 0, 0, shear, 1, 0}, warp);
    case Op::translate_x: return edit::affine(pixels, {1, 0, shift * static_cast<double>(pixels.width), 0, 1, 0}, warp);
    case Op::translate_y:
      return edit::affine(pixels, {1, 0, 0, 0, 1, shift * static_cast<double>(pixels.height)}, warp);
    case Op::count: break;
  }
}

}  // namespace

void rand_augment(const Pixels& pixels, data::Random& random, const data::RandAugmentOptions& options,
                  const data::WarpOptions& warp) {
  for (int round = 0; round < options.num_ops; ++round) {
    const auto op = static_cast<Op>(random.integer(0, static_cast<int>(Op::count)));
    if (!random.chance(options.probability)) continue;
    const double magnitude = std::clamp(random.normal(options.magnitude, options.magnitude_std), 0.0, kMostMagnitude);
    apply(op, pixels, magnitude / kMostMagnitude, random.chance(0.5) ? 1 : -1, warp);
  }
}

}  // namespace oneflow::detail
