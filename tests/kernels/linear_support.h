#pragma once

#include <gtest/gtest.h>
#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <random>

namespace oneflow::detail::cpu {

/// Seeded choices that are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(bits() % (high - low + 1)); }
  int64_t one_of(std::initializer_list<int64_t> values) { return values.begin()[bits() % values.size()]; }
  /// In [-1, 1), and exact as a float.
  double real() { return static_cast<double>(between(-(1 << 23), (1 << 23) - 1)) / (1 << 23); }

 private:
  std::mt19937_64 engine_;
};

/// Runs `body` with teams of several sizes, of which some divide nothing evenly.
template <class Body>
void with_each_team(const Body& body) {
  const int before = omp_get_max_threads();
  for (const int threads : {1, 2, 3, 7}) {
    SCOPED_TRACE(testing::Message() << threads << " threads");
    omp_set_num_threads(threads);
    body();
  }
  omp_set_num_threads(before);
}

}  // namespace oneflow::detail::cpu
