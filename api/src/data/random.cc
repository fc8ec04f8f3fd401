#include "oneflow/api/data/random.h"

#include <algorithm>

#include "oneflow/core/internal/check.h"
#include "oneflow/kernels/scalar/distributions.h"

namespace oneflow::data {

namespace scalar = detail::scalar;

// The key differs from manual_seed's, whose numbers may have initialised the model.
Random::Random(uint64_t seed, uint64_t sample, uint32_t epoch)
    : seed_(~seed), sample_(sample), next_block_(uint64_t{epoch} << 32) {}

double Random::uniform(double low, double high) {
  return low + (high - low) * scalar::unit_uniform<double>(scalar::philox({seed_, sample_}, next_block_++), 0);
}

int64_t Random::integer(int64_t low, int64_t high) {
  detail::require<ValueError>(low < high, "Random::integer: there is none from {} up to {}", low, high);
  int64_t value = 0;
  scalar::Integers{low, high}({seed_, sample_}, next_block_++, &value);
  return value;
}

double Random::normal(double mean, double std) {
  double values[scalar::Normal<double>::kCount];
  scalar::Normal<double>{mean, std}({seed_, sample_}, next_block_++, values);
  return values[0];
}

void Random::fill_normal(float* values, int64_t count) {
  constexpr int64_t kCount = scalar::Normal<float>::kCount;
  for (int64_t done = 0; done < count; done += kCount) {
    float block[kCount];
    scalar::Normal<float>{0, 1}({seed_, sample_}, next_block_++, block);
    std::copy_n(block, std::min(kCount, count - done), values + done);
  }
}

}  // namespace oneflow::data
