#include "oneflow/core/runtime.h"

#include <omp.h>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/context.h"

namespace oneflow {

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
}

int get_num_threads() { return omp_get_max_threads(); }

}  // namespace oneflow
