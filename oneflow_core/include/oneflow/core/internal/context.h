#pragma once

#include <cstdint>
#include <mutex>

#include "oneflow/core/export.h"

namespace oneflow::detail {

class Generator;

/// Names the random numbers of one op. With an element's logical position it makes a Philox key and counter.
struct RandomDraw {
  uint64_t seed = 0;
  uint64_t index = 0;
  Generator* source = nullptr;  ///< Where a captured op draws again on each replay.
};

/// Hands out draws. It starts from a random seed.
class ONEFLOW_API Generator {
 public:
  Generator();
  void seed(uint64_t seed);
  RandomDraw next();

 private:
  std::mutex mutex_;
  RandomDraw next_;
};

/// What belongs to one rank, and is shared by the threads that work for it.
struct RankContext {
  Generator generator;
};

/// The calling thread's rank. Every thread belongs to the process's own.
RankContext& rank_context();

/// Whether the calling thread records ops for backward.
inline constinit thread_local bool grad_mode = true;

}  // namespace oneflow::detail
