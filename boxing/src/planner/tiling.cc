#include "planner/tiling.h"

namespace oneflow::detail {

Tiling::Tiling(const Shape& shape, const Layout& layout) : layout(layout) {
  const auto of_kind = [](Sbp sbp, int& split, int& partial, int& broadcast) -> int& {
    return sbp.is_split() ? split : sbp.is_partial_sum() ? partial : broadcast;
  };
  const Shape& grid = layout.placement.grid();
  for (int axis = 0; axis < grid.size(); ++axis) of_kind(layout.sbp[axis], tiles, parts, replicas) *= grid[axis];

  holders.reserve(layout.placement.size());
  by_role_.resize(layout.placement.size());
  for (const int rank : layout.placement.ranks()) {
    Holder holder{.rank = rank, .box = shard_box(shape, layout, rank)};
    const Shape coordinates = coordinates_of(layout.placement, rank);
    for (int axis = 0; axis < grid.size(); ++axis) {
      int& number = of_kind(layout.sbp[axis], holder.tile, holder.part, holder.replica);
      number = number * grid[axis] + coordinates[axis];
    }
    by_role_[role(holder.tile, holder.part, holder.replica)] = static_cast<int>(holders.size());
    holders.push_back(holder);
  }
}

}  // namespace oneflow::detail
