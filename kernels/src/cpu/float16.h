#pragma once

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstdint>

#include "oneflow/core/half.h"

// Rows of float16 through the CPU's own instructions, where it has them. They give the same bits as Float16 does, but
// that a NaN keeps its payload.

namespace oneflow::detail::cpu {

#ifdef __x86_64__
// Every CPU with AVX2 has F16C.
[[gnu::target("avx2,f16c")]] inline __m256 load_eight(const Float16* from) {
  return _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
}

[[gnu::target("avx2,f16c")]] inline void store_eight(__m256 values, Float16* to) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}
#endif

void convert_dense(const Float16* from, float* to, int64_t count);
void convert_dense(const float* from, Float16* to, int64_t count);

}  // namespace oneflow::detail::cpu
