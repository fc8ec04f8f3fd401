#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "data/edits.h"
#include "oneflow/core/internal/allocator.h"
#include "oneflow/core/internal/simd.h"

namespace oneflow::detail::edit {
namespace {

// Four weights, or red, green, blue and a lane that spills into the next pixel.
using Lanes = float __attribute__((vector_size(16)));
using Levels = int32_t __attribute__((vector_size(16)));

constexpr int64_t kBorder = 2;

/// The weights of four pixels in a row, for a point `d` past the second.
ONEFLOW_INLINE Lanes weights_at(float d, data::Interpolation interpolation) {
  constexpr Lanes kSecond = {0, 1, 0, 0};
  if (interpolation == data::Interpolation::bicubic) {
    // Pillow warps with Keys' cubic at a = -1, though it resizes at -0.5.
    return kSecond + d * (Lanes{-1, 0, 1, 0} + d * (Lanes{2, -2, 1, -1} + d * Lanes{-1, 1, -1, 1}));
  }
  if (interpolation == data::Interpolation::nearest) d = d < 0.5F ? 0 : 1;
  return kSecond + d * Lanes{0, -1, 1, 0};
}

/// A float copy with its edges repeated, so that no tap needs a check.
ONEFLOW_INLINE void widen_with_border(const Pixels& pixels, float* wide, int64_t stride) {
  const int64_t values = pixels.width * kChannels;
  for (int64_t y = -kBorder; y < pixels.height + kBorder; ++y, wide += stride) {
    const uint8_t* row = pixels.row(std::clamp<int64_t>(y, 0, pixels.height - 1));
    std::copy_n(row, values, wide + kBorder * kChannels);
    for (int64_t x = 0; x < kBorder; ++x) {
      std::copy_n(row, kChannels, wide + x * kChannels);
      std::copy_n(row + values - kChannels, kChannels, wide + values + (kBorder + x) * kChannels);
    }
    wide[stride - 1] = 0;
  }
}

ONEFLOW_INLINE Lanes weighted_row(const float* first, Lanes weights) {
  Lanes total = {};
  for (int tap = 0; tap < 4; ++tap) {
    Lanes pixel;
    std::memcpy(&pixel, first + tap * kChannels, sizeof(pixel));
    total += pixel * weights[tap];
  }
  return total;
}

}  // namespace

void hflip(const Pixels& pixels) {
  for (int64_t y = 0; y < pixels.height; ++y) {
    uint8_t* left = pixels.row(y);
    for (uint8_t* right = left + (pixels.width - 1) * kChannels; left < right; left += kChannels, right -= kChannels) {
      for (int64_t channel = 0; channel < kChannels; ++channel) std::swap(left[channel], right[channel]);
    }
  }
}

void affine(const Pixels& pixels, const std::array<double, 6>& matrix, const data::WarpOptions& options) {
  const int64_t stride = (pixels.width + 2 * kBorder) * kChannels + 1;
  const Scratch<float> scratch((pixels.height + 2 * kBorder) * stride);
  vectorized([&](auto) {
    const auto [a, b, c, d, e, f] = matrix;
    const auto [interpolation, fill] = options;
    const auto [height, width] = pixels.size();
    const float* wide = scratch.data();
    widen_with_border(pixels, scratch.data(), stride);
    uint8_t* out = pixels.data;
    for (int64_t row = 0; row < height; ++row) {
      for (int64_t column = 0; column < width; ++column, out += kChannels) {
        const double across = static_cast<double>(column) + 0.5;
        const double down = static_cast<double>(row) + 0.5;
        const double x = a * across + (b * down + c);
        const double y = d * across + (e * down + f);
        if (!(x >= 0 && x < static_cast<double>(width) && y >= 0 && y < static_cast<double>(height))) {
          std::ranges::copy(fill, out);
          continue;
        }
        // The first of the four taps, counted with the border.
        // NOLINTBEGIN(bugprone-incorrect-roundings): neither is negative, and lround would be a call.
        const auto left = static_cast<int64_t>(x + 0.5);
        const auto top = static_cast<int64_t>(y + 0.5);
        // NOLINTEND(bugprone-incorrect-roundings)
        const Lanes along = weights_at(static_cast<float>(x + 0.5 - static_cast<double>(left)), interpolation);
        const Lanes over = weights_at(static_cast<float>(y + 0.5 - static_cast<double>(top)), interpolation);
        // Levels are rounded down, so the sum starts just high enough to keep a flat area at its level.
        Lanes total = Lanes{} + 0x1p-10F;
        for (int tap = 0; tap < 4; ++tap) {
          total += weighted_row(wide + (top + tap) * stride + left * kChannels, along) * over[tap];
        }
        Levels levels = __builtin_convertvector(total, Levels);
        levels = levels < 0 ? 0 : levels;
        levels = levels > 255 ? 255 : levels;
        for (int channel = 0; channel < kChannels; ++channel) out[channel] = static_cast<uint8_t>(levels[channel]);
      }
    }
  });
}

void rotate(const Pixels& pixels, double degrees, const data::WarpOptions& options) {
  const double angle = std::fmod(degrees, 360) * std::numbers::pi / 180;
  // Rounded, so that a right angle is exact and no noise decides whether an edge pixel is inside.
  const double cos = std::round(std::cos(angle) * 1e15) / 1e15;
  const double sin = std::round(std::sin(angle) * 1e15) / 1e15;
  const double x = static_cast<double>(pixels.width) / 2;
  const double y = static_cast<double>(pixels.height) / 2;
  affine(pixels, {cos, -sin, x - cos * x + sin * y, sin, cos, y - sin * x - cos * y}, options);
}

}  // namespace oneflow::detail::edit
