#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oneflow::tools {

struct BenchBoxingOptions {
  int world_size = 0;  ///< 0 is the launcher's, or else 2.
  std::vector<int64_t> bytes = {64, int64_t{64} << 20};
  double seconds = 0.5;  ///< For each line.
  std::string device = "auto";
  bool json = false;
};

/// Times the common boxings of a float32 matrix of each size, and an add that needs none. Rank 0 prints a line for
/// each.
void bench_boxing(const BenchBoxingOptions& options);

}  // namespace oneflow::tools
