#pragma once

#include <vector>

#include "oneflow/boxing/plan.h"
#include "planner/tiling.h"

namespace oneflow::detail {

/// The collective that a boxing is, if it communicates at all. Every rank finds the same.
struct Match {
  Pattern pattern = Pattern::send_recv;
  bool is_uniform = false;
  int root = -1;
  /// Where the transfers stay inside separate groups: a number for each rank of the source, in the order of its
  /// placement, that is equal within a group, or -1 for a rank with nothing to do. Otherwise empty.
  std::vector<int64_t> groups = {};
};

Match match_pattern(const Tiling& from, const Tiling& to);

}  // namespace oneflow::detail
