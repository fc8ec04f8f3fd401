#pragma once

#include <algorithm>
#include <cstdint>

#include "oneflow/core/runtime.h"

namespace oneflow::detail::cpu {

/// Elements of light work that repay waking another thread.
inline constexpr int64_t kGrain = 32768;

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

/// The grain for items that each hold `elements` of light work.
constexpr int64_t grain_for(int64_t elements) { return ceil_div(kGrain, std::max<int64_t>(elements, 1)); }

/// How many threads to give `count` items, so that each gets at least `grain`.
inline int thread_count(int64_t count, int64_t grain) {
  if (count < 2 * grain) return 1;
  return static_cast<int>(std::min<int64_t>(get_num_threads(), count / grain));
}

/// Calls `run(body, part)` for each part, on the calling thread's team.
void run_parts(int parts, void (*run)(const void* body, int part), const void* body);

/// Cuts [0, count) into `parts` even ranges and runs `body(part, begin, end)` on each, in parallel.
/// The body must not throw, so allocate before.
template <class Body>
void parallel_parts(int64_t count, int parts, const Body& body) {
  if (parts <= 1) return body(0, int64_t{0}, count);
  const auto run_part = [&, share = count / parts, extra = count % parts](int part) {
    const int64_t begin = part * share + std::min<int64_t>(part, extra);
    body(part, begin, begin + share + (part < extra ? 1 : 0));
  };
  run_parts(parts, [](const void* run, int part) { (*static_cast<decltype(&run_part)>(run))(part); }, &run_part);
}

/// Runs `body(begin, end)` over [0, count), on as many threads as get at least `grain` items. The body must not throw.
template <class Body>
void parallel_for(int64_t count, int64_t grain, const Body& body) {
  if (count == 0) return;
  parallel_parts(count, thread_count(count, grain), [&](int, int64_t begin, int64_t end) { body(begin, end); });
}

}  // namespace oneflow::detail::cpu
