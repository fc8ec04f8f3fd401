#include "data/taps.h"

#include <algorithm>
#include <cmath>

#include "oneflow/api/data/image.h"

namespace oneflow::detail {
namespace {

constexpr int32_t kOne = 1 << kWeightBits;

double triangle(double x) { return x < 1 ? 1 - x : 0; }

// Keys' cubic with a = -0.5.
double cubic_spline(double x) {
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

}  // namespace

Taps::Taps(int64_t source_size, int64_t scaled_size, int64_t first, int64_t count, data::Interpolation interpolation) {
  const double scale = static_cast<double>(source_size) / static_cast<double>(scaled_size);
  spans_.reserve(count);
  if (interpolation == data::Interpolation::nearest || source_size == scaled_size) {
    add_nearest(source_size, scale, first, count);
  } else {
    add_filtered(source_size, scale, first, count, interpolation == data::Interpolation::bicubic);
  }
  source_start_ = spans_.front().start;
  for (Span& span : spans_) span.start -= source_start_;
}

void Taps::add_nearest(int64_t source_size, double scale, int64_t first, int64_t count) {
  // Pillow adds up its steps, and the rounding errors settle which pixel a tie takes. So do the same, but leap over
  // what lies further out than any image reaches.
  const int64_t leap = std::max<int64_t>(first - data::kMaxImageSide, 0);
  double position = (static_cast<double>(leap) + 0.5) * scale;
  for (int64_t output = leap; output < first + count; ++output) {
    if (output >= first) spans_.push_back({std::min(static_cast<int64_t>(position), source_size - 1), 1, &kOne});
    position += scale;
  }
}

void Taps::add_filtered(int64_t source_size, double scale, int64_t first, int64_t count, bool cubic) {
  // Stretching the filter by the factor of shrinking is what antialiases.
  const double stretch = std::max(scale, 1.0);
  const double step = 1 / stretch;
  const double radius = (cubic ? 2 : 1) * stretch;
  const int64_t max_taps = static_cast<int64_t>(std::ceil(radius)) * 2 + 1;
  weights_.resize(count * max_taps);
  std::vector<double> exact(max_taps);

  for (int64_t output = 0; output < count; ++output) {
    const double centre = (static_cast<double>(first + output) + 0.5) * scale;
    const auto start = static_cast<int64_t>(std::max(centre - radius + 0.5, 0.0));
    const auto stop = static_cast<int64_t>(std::min(centre + radius + 0.5, static_cast<double>(source_size)));
    double total = 0;
    for (int64_t tap = 0; tap < stop - start; ++tap) {
      const double distance = std::abs((static_cast<double>(start + tap) - centre + 0.5) * step);
      exact[tap] = cubic ? cubic_spline(distance) : triangle(distance);
      total += exact[tap];
    }
    int32_t* weights = &weights_[output * max_taps];
    for (int64_t tap = 0; tap < stop - start; ++tap) {
      const double weight = exact[tap] / total * kOne;
      weights[tap] = static_cast<int32_t>(weight + std::copysign(0.5, weight));
    }
    spans_.push_back({start, stop - start, weights});
  }
}

}  // namespace oneflow::detail
