#pragma once

#include <string>
#include <vector>

namespace oneflow::tools {

struct LaunchOptions {
  int processes = 1;  ///< On each machine.
  int nodes = 1;
  int node_rank = 0;
  std::string master_address;
  int master_port = 0;
  std::string job_id;
  std::vector<std::string> command;
};

/// Runs this machine's ranks to their end. Returns 0, or the exit status of the first failure, which it has reported.
int launch(const LaunchOptions& options);

}  // namespace oneflow::tools
