#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "data/edits.h"
#include "oneflow/core/internal/simd.h"

namespace oneflow::detail::edit {
namespace {

constexpr int kLevels = 256;
using Histogram = std::array<int64_t, kLevels>;

int64_t count_of(const Pixels& pixels) { return pixels.height * pixels.width; }

/// Replaces each value by `new_level(channel, level)`.
template <class NewLevel>
void remap(const Pixels& pixels, const NewLevel& new_level) {
  uint8_t tables[kChannels][kLevels];
  for (int channel = 0; channel < kChannels; ++channel) {
    for (int level = 0; level < kLevels; ++level)
      tables[channel][level] = std::clamp<int64_t>(new_level(channel, level), 0, 255);
  }
  uint8_t* value = pixels.data;
  for (int64_t left = count_of(pixels); left > 0; --left) {
    for (const auto& table : tables) {
      *value = table[*value];
      ++value;
    }
  }
}

std::array<Histogram, kChannels> histograms(const Pixels& pixels) {
  std::array<Histogram, kChannels> counts = {};
  const uint8_t* value = pixels.data;
  for (int64_t left = count_of(pixels); left > 0; --left) {
    for (Histogram& channel : counts) ++channel[*value++];
  }
  return counts;
}

std::pair<int, int> extremes(const Histogram& counts) {
  int lowest = 0;
  int highest = kLevels - 1;
  while (counts[lowest] == 0) ++lowest;
  while (counts[highest] == 0) --highest;
  return {lowest, highest};
}

/// ITU-R 601 luma, in 16 fraction bits.
ONEFLOW_INLINE int grey(const uint8_t* rgb) { return (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16; }

/// From `base` at a factor of 0, through `value` at 1.
ONEFLOW_INLINE uint8_t blend(int base, int value, float factor) {
  const float mixed = static_cast<float>(base) + factor * static_cast<float>(value - base);
  return static_cast<uint8_t>(std::clamp(static_cast<int>(mixed), 0, 255));
}

/// Any larger one gives the same levels, and could overflow.
float bounded(double factor) { return static_cast<float>(std::min(factor, 256.0)); }

// The trip through 8-bit hue and saturation loses levels, and so must be Pillow's to agree with it.
void turn_hue(uint8_t* rgb, uint8_t turn) {
  const auto [lowest, value] = std::minmax({rgb[0], rgb[1], rgb[2]});
  if (lowest == value) return;
  const auto range = static_cast<float>(value - lowest);
  const int top = static_cast<int>(std::max_element(rgb, rgb + kChannels) - rgb);
  const auto deficit = [&, highest = value](int after) {
    return double{static_cast<float>(highest - rgb[(top + after) % kChannels]) / range};
  };
  const auto sixths = static_cast<float>(2 * top + deficit(2) - deficit(1));
  const auto angle = static_cast<float>(std::fmod(sixths / 6.0 + 1, 1));
  const auto hue = static_cast<uint8_t>(static_cast<int>(angle * 255.0) + turn);
  const double saturation = std::trunc(range / static_cast<float>(value) * 255.0) / 255;

  // Going round the wheel, each channel is full for two sixths, falls for one, is low for two and rises for one.
  const double position = hue * 6.0 / 255;
  const auto sector = static_cast<int>(position);
  const double part = position - sector;
  const double dimming[] = {0, part, 1, 1, 1 - part, 0};
  for (int channel = 0; channel < kChannels; ++channel) {
    rgb[channel] = static_cast<uint8_t>(std::lround(value * (1 - saturation * dimming[(sector + 4 * channel) % 6])));
  }
}

}  // namespace

void brightness(const Pixels& pixels, double factor) {
  remap(pixels, [&](int, int level) { return blend(0, level, bounded(factor)); });
}

void contrast(const Pixels& pixels, double factor) {
  int64_t total = 0;
  vectorized([&total, rgb = pixels.data, count = count_of(pixels)](auto) {
    int64_t sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += grey(rgb + i * kChannels);
    total = sum;
  });
  const auto mean = static_cast<int>((total + count_of(pixels) / 2) / count_of(pixels));
  remap(pixels, [&](int, int level) { return blend(mean, level, bounded(factor)); });
}

void saturation(const Pixels& pixels, double factor) {
  vectorized([&](auto) {
    const float scale = bounded(factor);
    uint8_t* rgb = pixels.data;
    for (int64_t left = count_of(pixels); left > 0; --left, rgb += kChannels) {
      const int base = grey(rgb);
      for (int channel = 0; channel < kChannels; ++channel) rgb[channel] = blend(base, rgb[channel], scale);
    }
  });
}

// The blur weighs a pixel by 5 and its eight neighbours by 1, and leaves the border alone.
void sharpness(const Pixels& pixels, double factor) {
  const std::vector<uint8_t> original(pixels.data, pixels.row(pixels.height));
  vectorized([&](auto) {
    const float scale = bounded(factor);
    const int64_t stride = pixels.row_stride;
    for (int64_t y = 1; y < pixels.height - 1; ++y) {
      const uint8_t* __restrict in = original.data() + y * stride;
      uint8_t* __restrict out = pixels.row(y);
      const auto column = [=](int64_t i) { return in[i - stride] + in[i] + in[i + stride]; };
      for (int64_t i = kChannels; i < stride - kChannels; ++i) {
        const auto total =
            static_cast<uint16_t>(column(i - kChannels) + column(i) + column(i + kChannels) + 4 * in[i] + 6);
        out[i] = blend(total / 13, in[i], scale);
      }
    }
  });
}

void hue(const Pixels& pixels, double turn) {
  const auto levels = static_cast<uint8_t>(static_cast<int>(turn * 255));
  for (int64_t i = 0; i < count_of(pixels); ++i) turn_hue(pixels.data + i * kChannels, levels);
}

void autocontrast(const Pixels& pixels) {
  std::array<std::pair<int, int>, kChannels> ranges;
  std::ranges::transform(histograms(pixels), ranges.begin(), extremes);
  remap(pixels, [&](int channel, int level) {
    const auto [lowest, highest] = ranges[channel];
    if (lowest == highest) return level;
    const double scale = 255.0 / (highest - lowest);
    return static_cast<int>(level * scale - lowest * scale);
  });
}

void equalize(const Pixels& pixels) {
  std::array<Histogram, kChannels> tables = histograms(pixels);
  for (Histogram& table : tables) {
    const int64_t per_level = (count_of(pixels) - table[extremes(table).second]) / 255;
    int64_t below = per_level / 2;
    for (int level = 0; level < kLevels; ++level) {
      below += std::exchange(table[level], per_level == 0 ? level : below / per_level);
    }
  }
  remap(pixels, [&](int channel, int level) { return tables[channel][level]; });
}

void posterize(const Pixels& pixels, int bits) {
  remap(pixels, [&](int, int level) { return level >> (8 - bits) << (8 - bits); });
}

void solarize(const Pixels& pixels, int threshold) {
  remap(pixels, [&](int, int level) { return level < threshold ? level : 255 - level; });
}

void solarize_add(const Pixels& pixels, int amount) {
  remap(pixels, [&](int, int level) { return level < 128 ? level + amount : level; });
}

}  // namespace oneflow::detail::edit
