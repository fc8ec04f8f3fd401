#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "oneflow/core/placement.h"

// Small exchanges among the ranks of a group, always through the host. Only the members call. `op` names the call in
// errors, is compared across ranks, and must outlive the rank. All throw CommError.

namespace oneflow::detail {

/// Every member's `bytes`, of any lengths, in the order of group.ranks().
std::vector<std::string> all_gather_bytes(std::string_view op, const Placement& group, std::string_view bytes);

/// The `bytes` of the rank `root`, a member.
std::string broadcast_bytes(std::string_view op, const Placement& group, int root, std::string_view bytes);

/// Returns once every member has called it.
void barrier(std::string_view op, const Placement& group);

}  // namespace oneflow::detail
