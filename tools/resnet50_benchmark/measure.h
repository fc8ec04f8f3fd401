#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "oneflow/api/profiler.h"
#include "oneflow/core/device.h"
#include "oneflow/core/dtype.h"

namespace oneflow::tools {

inline constexpr int64_t kImageSize = 224;

struct BenchmarkSettings {
  Device device;
  DType dtype = float32;  ///< Of Autocast.
  int times = 0;          ///< 0 picks a count that takes a few seconds.
  int warmup = 2;
  int world_size = 0;  ///< The ranks that train with DistributedDataParallel; 0 for a plain model.
  bool forward_only = false;
  bool no_fuse = false;
  bool graph = false;                      ///< Replays the step as a CUDA graph.
  std::optional<ProfilerOptions> profile;  ///< For the timed steps.
};

struct Measurement {
  std::vector<double> step_ms;
  double loss = 0;  ///< Of the last step.
  double peak_rss_mib = 0;
  double peak_tensor_mib = 0;  ///< On the device.
  std::optional<Profile> profile;
};

/// Times the steps of a newly initialised ResNet50 on one random batch. Shows progress if standard error is a terminal.
Measurement measure(int64_t batch, const BenchmarkSettings& settings);

}  // namespace oneflow::tools
