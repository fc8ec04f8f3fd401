#pragma once

#include <cstdint>

#include "oneflow/kernels/scalar/philox.h"

namespace oneflow::detail::cpu {

inline constexpr int64_t kWordsPerBlock = scalar::kValuesPerBlock<float>;

/// Writes the words of scalar::philox for `blocks` consecutive blocks, one after another.
void random_words(RandomDraw draw, uint64_t first_block, int64_t blocks, uint32_t* words);

}  // namespace oneflow::detail::cpu
