#include "resnet50_benchmark/machine.h"

#include <fstream>
#include <optional>

namespace oneflow::tools {
namespace {

/// The value of the first "key: value" line.
std::optional<std::string> proc_field(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const size_t value = line.find_first_not_of(": \t", key.size());
    if (line.starts_with(key) && value != std::string::npos) return line.substr(value);
  }
  return std::nullopt;
}

}  // namespace

std::string cpu_name() { return proc_field("/proc/cpuinfo", "model name").value_or("unnamed CPU"); }

double peak_rss_mib() { return std::stod(proc_field("/proc/self/status", "VmHWM").value_or("0")) / 1024; }

void reset_peak_rss() { std::ofstream("/proc/self/clear_refs") << "5"; }  // See proc(5).

}  // namespace oneflow::tools
