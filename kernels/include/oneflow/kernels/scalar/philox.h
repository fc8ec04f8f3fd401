#pragma once

#include <cstdint>

#include "oneflow/core/export.h"
#include "oneflow/core/internal/context.h"

namespace oneflow::detail::scalar {

struct RandomBits {
  uint32_t words[4];

  /// Half 0 or 1 of the 128 bits.
  ONEFLOW_HOST_DEVICE uint64_t half(int which) const { return uint64_t{words[2 * which + 1]} << 32 | words[2 * which]; }
};

inline constexpr int kPhiloxRounds = 10;
inline constexpr uint32_t kPhiloxFactor0 = 0xD2511F53;
inline constexpr uint32_t kPhiloxFactor1 = 0xCD9E8D57;
inline constexpr uint32_t kPhiloxKeyStep0 = 0x9E3779B9;
inline constexpr uint32_t kPhiloxKeyStep1 = 0xBB67AE85;

/// Philox4x32-10 (Salmon et al., 2011), with the seed as key and (block, the draw's index) as counter.
ONEFLOW_HOST_DEVICE inline RandomBits philox(RandomDraw draw, uint64_t block) {
  const auto low = [](uint64_t value) { return static_cast<uint32_t>(value); };
  const auto high = [](uint64_t value) { return static_cast<uint32_t>(value >> 32); };
  RandomBits state = {{low(block), high(block), low(draw.index), high(draw.index)}};
  uint32_t key0 = low(draw.seed);
  uint32_t key1 = high(draw.seed);
#ifndef __CUDACC__
#pragma GCC unroll 10  // So that a loop over blocks vectorises.
#endif
  for (int round = 0; round < kPhiloxRounds; ++round) {
    const uint64_t first = uint64_t{kPhiloxFactor0} * state.words[0];
    const uint64_t second = uint64_t{kPhiloxFactor1} * state.words[2];
    state = {{high(second) ^ state.words[1] ^ key0, low(second), high(first) ^ state.words[3] ^ key1, low(first)}};
    key0 += kPhiloxKeyStep0;
    key1 += kPhiloxKeyStep1;
  }
  return state;
}

/// How many values of float or double one block gives.
template <class T>
inline constexpr int kValuesPerBlock = sizeof(RandomBits) / sizeof(T);

/// The value at `position` of a block, uniform on [0, 1).
template <class T>
ONEFLOW_HOST_DEVICE T unit_uniform(const RandomBits& bits, int position) {
  if constexpr (sizeof(T) == 4) return static_cast<T>(static_cast<int32_t>(bits.words[position] >> 8)) * 0x1p-24F;
  return static_cast<T>(static_cast<int64_t>(bits.half(position) >> 11)) * static_cast<T>(0x1p-53);
}

}  // namespace oneflow::detail::scalar
