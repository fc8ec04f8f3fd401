#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace oneflow::testing {

/// Seeded choices that are the same with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(bits() % (high - low + 1)); }
  int64_t one_of(std::initializer_list<int64_t> values) { return values.begin()[bits() % values.size()]; }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  /// In [-1, 1), and exact as a float.
  double real() { return static_cast<double>(between(-(1 << 23), (1 << 23) - 1)) / (1 << 23); }

 private:
  std::mt19937_64 engine_;
};

}  // namespace oneflow::testing
