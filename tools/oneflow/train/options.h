#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace oneflow::tools {

/// The flags of `oneflow train`. One that is empty comes from the run being resumed, or has a default.
struct TrainOptions {
  std::string data;
  std::string out = "oneflow-run";
  std::optional<std::string> weights;
  std::optional<std::string> model;
  std::optional<std::string> dtype;
  std::optional<int64_t> epochs;
  std::optional<int64_t> batch;
  std::optional<int64_t> size;
  std::optional<uint64_t> seed;
  std::optional<double> lr;
  std::optional<int> world_size;
  std::optional<int> threads;
  std::optional<int> workers;
  std::string device = "auto";
  bool skip_unreadable = false;
  bool resume = false;
  bool json = false;
};

/// Throws Stopped once it has saved after a signal.
void train(const TrainOptions& options);

}  // namespace oneflow::tools
