#include "oneflow/core/internal/cpu_quota.h"

#include <algorithm>
#include <cmath>
#include <fstream>

namespace oneflow::detail {

// No limit is "max" in version 2 of control groups, and -1 in version 1.
std::optional<int> cpu_quota(const std::filesystem::path& root) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(root / "cpu.max") >> quota >> period)) {
    std::ifstream(root / "cpu/cpu.cfs_quota_us") >> quota;
    std::ifstream(root / "cpu/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min(std::ceil(quota / period), 1e6));
}

}  // namespace oneflow::detail
