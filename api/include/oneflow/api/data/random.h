#pragma once

#include <cstdint>

#include "oneflow/core/export.h"

namespace oneflow::data {

/// The random numbers of one sample. They depend on the three arguments alone, not on any thread or other sample.
class ONEFLOW_API Random {
 public:
  explicit Random(uint64_t seed, uint64_t sample = 0, uint32_t epoch = 0);

  /// On [low, high).
  double uniform(double low = 0, double high = 1);
  /// On [low, high). Throws ValueError if that is empty.
  int64_t integer(int64_t low, int64_t high);
  /// True with that probability.
  bool chance(double probability) { return uniform() < probability; }
  double normal(double mean = 0, double std = 1);  ///< From the normal distribution.
  /// Overwrites `count` values with standard normal ones.
  void fill_normal(float* values, int64_t count);

 private:
  uint64_t seed_;
  uint64_t sample_;
  uint64_t next_block_;
};

}  // namespace oneflow::data
