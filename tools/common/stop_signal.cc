#include "common/stop_signal.h"

#include <atomic>
#include <csignal>

namespace oneflow::tools {
namespace {

std::atomic<int> received = 0;

}  // namespace

// A repeat does not kill: `timeout` and job schedulers send one signal to the process and again to its group.
void defer_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int which) { received = which; });
}

int stop_signal() { return received; }

}  // namespace oneflow::tools
