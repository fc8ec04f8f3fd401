#include "oneflow/core/runtime.h"

#include <omp.h>

#include <utility>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/context.h"
#include "oneflow/core/internal/cpu_quota.h"
#include "oneflow/core/internal/env.h"

namespace oneflow {
namespace {

constinit thread_local bool has_thread_count = false;

// OpenMP counts all of the machine's cores, and threads beyond a container's quota only get it throttled.
void keep_within_quota() {
  static const std::optional<int> quota = detail::env_string("OMP_NUM_THREADS") ? std::nullopt : detail::cpu_quota();
  if (quota && *quota < omp_get_max_threads()) omp_set_num_threads(*quota);
}

}  // namespace

std::string_view version() { return ONEFLOW_VERSION; }

void manual_seed(uint64_t seed) {
  detail::RankContext& rank = detail::rank_context();
  rank.generator.seed(seed);
  rank.has_global_seed = false;
}

void set_num_threads(int count) {
  constexpr int kMaxThreads = 1024;  // OpenMP ends the process when it cannot start a thread.
  detail::require<ValueError>(count >= 1 && count <= kMaxThreads, "set_num_threads: {} is not between 1 and {}", count,
                              kMaxThreads);
  omp_set_num_threads(count);
  has_thread_count = true;
}

int get_num_threads() {
  if (!std::exchange(has_thread_count, true)) keep_within_quota();
  return omp_get_max_threads();
}

}  // namespace oneflow
