#include "data/normalizer.h"

#include <cmath>

#include "oneflow/core/internal/check.h"

namespace oneflow::detail {

Normalizer::Normalizer(const data::Rgb& mean, const data::Rgb& std) {
  for (int64_t channel = 0; channel < kChannels; ++channel) {
    const auto shift = static_cast<float>(mean[channel]);
    const auto spread = static_cast<float>(std[channel]);
    require<ValueError>(std::isfinite(shift), "mean must be finite, got {}", mean[channel]);
    require<ValueError>(std::isfinite(spread) && spread > 0, "std must be positive and finite, got {}", std[channel]);
    for (int level = 0; level < 256; ++level)
      table_[channel][level] = (static_cast<float>(level) / 255 - shift) / spread;
  }
}

void Normalizer::write(const Pixels& source, const Tensor& output) const {
  auto* out = output.data_ptr<float>();
  for (int64_t y = 0; y < source.height; ++y) {
    const uint8_t* in = source.row(y);
    for (int64_t x = 0; x < source.width; ++x) {
      for (const auto& levels : table_) *out++ = levels[*in++];
    }
  }
}

Tensor Normalizer::operator()(const Pixels& source) const {
  Tensor output = empty_image(source.size(), float32);
  write(source, output);
  return output;
}

}  // namespace oneflow::detail
