#include "cpu/random_words.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstring>

#include "oneflow/core/internal/simd.h"

namespace oneflow::detail::cpu {
namespace {

#ifdef __x86_64__
// A word of four blocks. The upper half of each lane is junk, which multiplying ignores; a compiler's own vectors
// spend most of their time on packing words together and apart.
using Words [[gnu::vector_size(32)]] = uint64_t;

constexpr int64_t kLanes = 4;
constexpr int64_t kGroups = 4;  // Of lanes, side by side, since each round waits for the one before.
constexpr int64_t kBatchBlocks = kLanes * kGroups;

[[gnu::target("avx2")]] ONEFLOW_INLINE Words times(Words words, uint32_t factor) {
  return reinterpret_cast<Words>(_mm256_mul_epu32(reinterpret_cast<__m256i>(words), _mm256_set1_epi64x(factor)));
}

[[gnu::target("avx2")]] void philox_batch(RandomDraw draw, uint64_t first_block, uint32_t* words) {
  Words states[kGroups][kWordsPerBlock];
  for (int64_t group = 0; group < kGroups; ++group) {
    const Words block = Words{0, 2, 1, 3} + (first_block + group * kLanes);  // The last shuffles put these in order.
    states[group][0] = block;
    states[group][1] = block >> 32;
    states[group][2] = Words{} + draw.index;
    states[group][3] = Words{} + (draw.index >> 32);
  }
#pragma GCC unroll 10
  for (uint64_t round = 0; round < scalar::kPhiloxRounds; ++round) {
#pragma GCC unroll 4
    for (auto& state : states) {
      const Words first = times(state[0], scalar::kPhiloxFactor0);
      const Words second = times(state[2], scalar::kPhiloxFactor1);
      state[0] = (second >> 32) ^ state[1] ^ (draw.seed + round * scalar::kPhiloxKeyStep0);
      state[1] = second;
      state[2] = (first >> 32) ^ state[3] ^ ((draw.seed >> 32) + round * scalar::kPhiloxKeyStep1);
      state[3] = first;
    }
  }
#pragma GCC unroll 4
  for (int64_t group = 0; group < kGroups; ++group) {
    const Words low = (states[group][0] & UINT32_MAX) | states[group][1] << 32;
    const Words high = (states[group][2] & UINT32_MAX) | states[group][3] << 32;
    const Words blocks[] = {__builtin_shufflevector(low, high, 0, 4, 2, 6),
                            __builtin_shufflevector(low, high, 1, 5, 3, 7)};
    std::memcpy(words + group * kLanes * kWordsPerBlock, blocks, sizeof(blocks));
  }
}
#endif

}  // namespace

void random_words(RandomDraw draw, uint64_t first_block, int64_t blocks, uint32_t* words) {
  int64_t done = 0;
#ifdef __x86_64__
  if (cpu_isa() != CpuIsa::baseline) {
    for (; done + kBatchBlocks <= blocks; done += kBatchBlocks) {
      philox_batch(draw, first_block + done, words + done * kWordsPerBlock);
    }
  }
#endif
  for (; done < blocks; ++done) {
    const scalar::RandomBits bits = scalar::philox(draw, first_block + done);
#pragma GCC unroll 4
    for (int64_t word = 0; word < kWordsPerBlock; ++word) words[done * kWordsPerBlock + word] = bits.words[word];
  }
}

}  // namespace oneflow::detail::cpu
