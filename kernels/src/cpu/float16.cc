#include "cpu/float16.h"

#include "cpu/streaming.h"

namespace oneflow::detail::cpu {
namespace {

#ifdef __x86_64__
[[gnu::target("avx2,f16c")]] inline void convert_eight(const Float16* from, float* to) {
  _mm256_storeu_ps(to, load_eight(from));
}

[[gnu::target("avx2,f16c")]] inline void convert_eight(const float* from, Float16* to) {
  store_eight(_mm256_loadu_ps(from), to);
}

template <class From, class To>
[[gnu::target("avx2,f16c")]] void convert_by_instruction(const From* from, To* to, int64_t count) {
  constexpr int64_t kBlock = 32;
  int64_t done = 0;
  for (; done + kBlock <= count; done += kBlock) {
    prefetch_ahead(from + done, kBlock);
    prefetch_ahead(to + done, kBlock);
    for (int64_t i = 0; i < kBlock; i += 8) convert_eight(from + done + i, to + done + i);
  }
  for (; done + 8 <= count; done += 8) convert_eight(from + done, to + done);
  for (; done < count; ++done) to[done] = To(from[done]);
}
#endif

template <class From, class To>
void convert(const From* from, To* to, int64_t count) {
#ifdef __x86_64__
  if (cpu_isa() != CpuIsa::baseline) return convert_by_instruction(from, to, count);
#endif
  for (int64_t i = 0; i < count; ++i) to[i] = To(from[i]);
}

}  // namespace

void convert_dense(const Float16* from, float* to, int64_t count) { convert(from, to, count); }
void convert_dense(const float* from, Float16* to, int64_t count) { convert(from, to, count); }

}  // namespace oneflow::detail::cpu
