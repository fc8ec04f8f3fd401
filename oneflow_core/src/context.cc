#include "oneflow/core/internal/context.h"

#include <random>

namespace oneflow::detail {

Generator::Generator() {
  std::random_device entropy;
  next_.seed = std::uniform_int_distribution<uint64_t>()(entropy);
}

void Generator::seed(uint64_t seed) {
  const std::lock_guard lock(mutex_);
  next_ = {.seed = seed};
}

RandomDraw Generator::next() {
  const std::lock_guard lock(mutex_);
  return {next_.seed, next_.index++, this};
}

RankContext& rank_context() {
  static RankContext process_rank;
  return process_rank;
}

}  // namespace oneflow::detail
