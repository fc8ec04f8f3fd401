#pragma once

#include "data/pixels.h"
#include "oneflow/api/data/adjust.h"

// What adjust.h declares, in place, on pixels that Pixels::allocate made. The rounding is Pillow's.

namespace oneflow::detail::edit {

void brightness(const Pixels& pixels, double factor);
void contrast(const Pixels& pixels, double factor);
void saturation(const Pixels& pixels, double factor);
void sharpness(const Pixels& pixels, double factor);
void hue(const Pixels& pixels, double turn);
void autocontrast(const Pixels& pixels);
void equalize(const Pixels& pixels);
void posterize(const Pixels& pixels, int bits);
void solarize(const Pixels& pixels, int threshold);
void solarize_add(const Pixels& pixels, int amount);
inline void invert(const Pixels& pixels) { solarize(pixels, 0); }

void hflip(const Pixels& pixels);
void affine(const Pixels& pixels, const std::array<double, 6>& matrix, const data::WarpOptions& options);
void rotate(const Pixels& pixels, double degrees, const data::WarpOptions& options);

}  // namespace oneflow::detail::edit
