#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>

namespace oneflow::detail::cpu {

/// Elements of light work that repay waking another thread.
inline constexpr int64_t kGrain = 32768;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// The grain for items that each hold `elements` of light work.
constexpr int64_t grain_for(int64_t elements) { return ceil_div(kGrain, std::max<int64_t>(elements, 1)); }

/// How many threads to give `count` items, so that each gets at least `grain`.
inline int thread_count(int64_t count, int64_t grain) {
  if (count < 2 * grain) return 1;
  return static_cast<int>(std::min<int64_t>(omp_get_max_threads(), count / grain));
}

/// Cuts [0, count) into `parts` even ranges and runs `body(part, begin, end)` on each, in parallel.
/// The body must not throw, so allocate before.
template <class Body>
void parallel_parts(int64_t count, int parts, const Body& body) {
  if (parts <= 1) return body(0, int64_t{0}, count);
  // The team keeps its full size: libgomp ends the spare threads of a smaller one, and must then start them again.
#pragma omp parallel for schedule(static, 1)
  for (int part = 0; part < parts; ++part) {
    const int64_t share = count / parts;
    const int64_t extra = count % parts;
    const int64_t begin = part * share + std::min<int64_t>(part, extra);
    body(part, begin, begin + share + (part < extra ? 1 : 0));
  }
}

/// Runs `body(begin, end)` over [0, count), on as many threads as get at least `grain` items. The body must not throw.
template <class Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  if (count == 0) return;
  parallel_parts(count, thread_count(count, grain), [&](int, int64_t begin, int64_t end) { body(begin, end); });
}

}  // namespace oneflow::detail::cpu
