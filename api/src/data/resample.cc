#include "data/resample.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "data/taps.h"
#include "oneflow/api/data/image.h"
#include "oneflow/core/internal/simd.h"

namespace oneflow::detail {
namespace {

constexpr int32_t kHalf = 1 << (kWeightBits - 1);

// Red, green, blue and a lane that spills into the next pixel.
using Lanes = int32_t __attribute__((vector_size(16)));

ONEFLOW_INLINE void narrow(const int32_t* __restrict sums, uint8_t* __restrict bytes, int64_t count) {
  for (int64_t i = 0; i < count; ++i) bytes[i] = static_cast<uint8_t>(std::clamp(sums[i] >> kWeightBits, 0, 255));
}

// Several rows go together, to share each weight and the loop over the taps. They are widened first, so that a tap
// is one load and one multiplication for all three channels.
ONEFLOW_INLINE void scale_along_rows(const Pixels& source, const Taps& taps, const Pixels& output) {
  constexpr int64_t kRows = 8;
  const int64_t source_values = source.width * kChannels;
  const int64_t output_values = output.width * kChannels;
  const int64_t wide_stride = source_values + 1;
  const int64_t sum_stride = output_values + 1;
  std::vector<int32_t> buffer(kRows * (wide_stride + sum_stride));
  int32_t* const wide = buffer.data();
  int32_t* const sums = wide + kRows * wide_stride;

  for (int64_t top = 0; top < source.height; top += kRows) {
    const int64_t rows = std::min(kRows, source.height - top);
    for (int64_t row = 0; row < rows; ++row)
      std::copy_n(source.row(top + row), source_values, wide + row * wide_stride);
    int32_t* next_sum = sums;
    for (const auto [start, count, weights] : taps.spans()) {
      Lanes totals[kRows];
      for (Lanes& total : totals) total = Lanes{} + kHalf;
      for (int64_t tap = 0; tap < count; ++tap) {
        for (int64_t row = 0; row < kRows; ++row) {
          Lanes pixel;
          std::memcpy(&pixel, wide + row * wide_stride + (start + tap) * kChannels, sizeof(pixel));
          totals[row] += pixel * weights[tap];
        }
      }
      for (int64_t row = 0; row < kRows; ++row) {
        const Lanes total = totals[row];
        std::memcpy(next_sum + row * sum_stride, &total, sizeof(total));
      }
      next_sum += kChannels;
    }
    for (int64_t row = 0; row < rows; ++row) narrow(sums + row * sum_stride, output.row(top + row), output_values);
  }
}

ONEFLOW_INLINE void scale_along_columns(const Pixels& source, const Taps& taps, const Pixels& output) {
  const int64_t values = output.width * kChannels;
  std::vector<int32_t> buffer(values);
  int32_t* __restrict sums = buffer.data();
  for (int64_t y = 0; y < output.height; ++y) {
    const auto [start, count, weights] = taps.spans()[y];
    std::fill_n(sums, values, kHalf);
    for (int64_t tap = 0; tap < count; ++tap) {
      const uint8_t* row = source.row(start + tap);
      const int32_t weight = weights[tap];
      for (int64_t i = 0; i < values; ++i) sums[i] += row[i] * weight;
    }
    narrow(sums, output.row(y), values);
  }
}

template <void (*kPass)(const Pixels&, const Taps&, const Pixels&)>
void run(const Pixels& source, const Taps& taps, const Pixels& output) {
  vectorized([&](auto) { kPass(source, taps, output); });
}

}  // namespace

void resample(const Pixels& source, Size2d scaled, int64_t top, int64_t left, data::Interpolation interpolation,
              const Pixels& output) {
  if (scaled == source.size()) {
    for (int64_t y = 0; y < output.height; ++y) {
      std::copy_n(source.row(top + y) + left * kChannels, output.width * kChannels, output.row(y));
    }
    return;
  }
  const Taps vertical(source.height, scaled.height, top, output.height, interpolation);
  const Taps horizontal(source.width, scaled.width, left, output.width, interpolation);
  const Pixels used = source.crop(
      {vertical.source_start(), horizontal.source_start(), vertical.source_count(), horizontal.source_count()});

  // The image between the passes is rounded to 8 bits, so their order shows. It is Pillow's, unless that image would
  // be huge; then the other order's is small.
  const bool very_tall = source.height > 100 * source.width && scaled.height < source.height;
  if (very_tall || used.height * output.width > data::kMaxImagePixels) {
    const Pixels between = Pixels::allocate({output.height, used.width});
    run<scale_along_columns>(used, vertical, between);
    run<scale_along_rows>(between, horizontal, output);
  } else {
    const Pixels between = Pixels::allocate({used.height, output.width});
    run<scale_along_rows>(used, horizontal, between);
    run<scale_along_columns>(between, vertical, output);
  }
}

}  // namespace oneflow::detail
