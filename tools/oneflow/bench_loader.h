#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oneflow::tools {

struct BenchLoaderOptions {
  std::string folder;
  int64_t batch = 32;
  int64_t batches = 32;  ///< In the timed epoch. The images repeat if there are too few.
  std::vector<int> workers = {1, 4, 8};
  bool json = false;
};

/// Times an epoch of the Swin recipe for each number of workers, after an untimed one.
void bench_loader(const BenchLoaderOptions& options);

}  // namespace oneflow::tools
