#include <fmt/core.h>

#include "commands.h"
#include "oneflow/core/cuda.h"
#include "oneflow/core/runtime.h"

namespace oneflow::tools {
namespace {

void print_findings() {
  const auto print = [](std::string_view subject, std::string_view value) {
    fmt::print("{:<20}{}\n", fmt::format("{}:", subject), value);
  };
  print("oneflow-mini", version());
  print("cpu", fmt::format("{}, {} threads, usable", cpu_capability(), get_num_threads()));
  for (const auto& [subject, value] : cuda::diagnose()) print(subject, value);
}

}  // namespace

Command add_doctor(CLI::App& app) {
  return {app.add_subcommand("doctor", "Say what was built, what was found, and why a device is unusable"),
          print_findings};
}

}  // namespace oneflow::tools
