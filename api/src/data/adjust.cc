#include "oneflow/api/data/adjust.h"

#include <cfloat>

#include "data/edits.h"
#include "data/ranges.h"

namespace oneflow::data {
namespace {

namespace edit = detail::edit;
using detail::require_between;

template <class Edit, class... Args>
Tensor edited(std::string_view name, const Tensor& image, Edit apply, const Args&... args) {
  const auto copy = detail::in_context(name, [&] { return detail::Pixels::copy_of(image); });
  apply(copy, args...);
  return copy.owner;
}

template <class Edit>
Tensor enhanced(std::string_view name, const Tensor& image, Edit apply, double factor) {
  detail::in_context(name, [&] { require_between("the factor", factor, 0, DBL_MAX); });
  return edited(name, image, apply, factor);
}

}  // namespace

Tensor hflip(const Tensor& image) { return edited("hflip", image, edit::hflip); }

Tensor adjust_brightness(const Tensor& image, double factor) {
  return enhanced("adjust_brightness", image, edit::brightness, factor);
}

Tensor adjust_contrast(const Tensor& image, double factor) {
  return enhanced("adjust_contrast", image, edit::contrast, factor);
}

Tensor adjust_saturation(const Tensor& image, double factor) {
  return enhanced("adjust_saturation", image, edit::saturation, factor);
}

Tensor adjust_sharpness(const Tensor& image, double factor) {
  return enhanced("adjust_sharpness", image, edit::sharpness, factor);
}

Tensor adjust_hue(const Tensor& image, double turn) {
  require_between("adjust_hue: the turn", turn, -0.5, 0.5);
  return edited("adjust_hue", image, edit::hue, turn);
}

Tensor autocontrast(const Tensor& image) { return edited("autocontrast", image, edit::autocontrast); }

Tensor equalize(const Tensor& image) { return edited("equalize", image, edit::equalize); }

Tensor invert(const Tensor& image) { return edited("invert", image, edit::invert); }

Tensor posterize(const Tensor& image, int bits) {
  require_between("posterize: bits", bits, 0, 8);
  return edited("posterize", image, edit::posterize, bits);
}

Tensor solarize(const Tensor& image, int threshold) { return edited("solarize", image, edit::solarize, threshold); }

Tensor solarize_add(const Tensor& image, int amount) {
  require_between("solarize_add: the amount", amount, 0, 255);
  return edited("solarize_add", image, edit::solarize_add, amount);
}

Tensor affine(const Tensor& image, const std::array<double, 6>& matrix, const WarpOptions& options) {
  for (const double entry : matrix) require_between("affine: an entry of the matrix", entry, -DBL_MAX, DBL_MAX);
  return edited("affine", image, edit::affine, matrix, options);
}

Tensor rotate(const Tensor& image, double degrees, const WarpOptions& options) {
  require_between("rotate: the angle", degrees, -DBL_MAX, DBL_MAX);
  return edited("rotate", image, edit::rotate, degrees, options);
}

}  // namespace oneflow::data
