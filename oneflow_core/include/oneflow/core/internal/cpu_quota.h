#pragma once

#include <filesystem>
#include <optional>

namespace oneflow::detail {

/// The cores' worth of time, rounded up, that a container may use, if that is limited. It sees its own control group
/// at `root`.
std::optional<int> cpu_quota(const std::filesystem::path& root = "/sys/fs/cgroup");

}  // namespace oneflow::detail
