#include "oneflow/core/internal/shard.h"

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/context.h"

namespace oneflow::detail {

Box intersect(const Box& a, const Box& b) {
  Box both = a;
  for (int dim = 0; dim < a.shape.size(); ++dim) {
    const int64_t end = std::min(a.offset[dim] + a.shape[dim], b.offset[dim] + b.shape[dim]);
    both.offset[dim] = std::max(a.offset[dim], b.offset[dim]);
    both.shape[dim] = std::max<int64_t>(end - both.offset[dim], 0);
  }
  return both;
}

LocalTensor view_of(const LocalTensor& tensor, const Box& held, const Box& part) {
  LocalTensor view = tensor;
  view.shape = part.shape;
  if (part.numel() == 0) return view;  // Its offset could lie past the end of the storage.
  for (int dim = 0; dim < view.dim(); ++dim) view.offset += (part.offset[dim] - held.offset[dim]) * view.strides[dim];
  return view;
}

Shape coordinates_of(const Placement& placement, int rank) {
  Shape coordinates = placement.grid();
  int64_t index = placement.index_of(rank);
  for (int axis = coordinates.size() - 1; axis >= 0; --axis) {
    coordinates[axis] = index % placement.grid()[axis];
    index /= placement.grid()[axis];
  }
  return coordinates;
}

Box shard_box(const Shape& shape, const Layout& layout, int rank) {
  if (!layout.placement.contains(rank)) return {{0}, {0}};
  const Shape coordinates = coordinates_of(layout.placement, rank);
  Box box = Box::whole(shape);
  for (int axis = 0; axis < coordinates.size(); ++axis) {
    if (const Sbp sbp = layout.sbp[axis]; sbp.is_split()) {
      box.split(sbp.dim(), layout.placement.grid()[axis], coordinates[axis]);
    }
  }
  return box;
}

void check_layout(const Shape& shape, const Layout& layout) {
  const auto& [placement, sbps] = layout;
  require<PlacementError>(placement.defined(), "no placement was given");
  require<PlacementError>(sbps.size() == placement.grid().size(),
                          "{} needs one SBP for each of its {} axes, but got {}", placement, placement.grid().size(),
                          sbps);
  for (const Sbp sbp : sbps) {
    require<PlacementError>(sbp.dim() < shape.size(), "a tensor of shape {} has no dim {} to split", shape, sbp.dim());
  }
}

void check_layout(const Shape& shape, DType dtype, const Layout& layout) {
  check_layout(shape, layout);
  require<PlacementError>(dtype != bool_ || std::ranges::find(layout.sbp, sbp::partial_sum) == layout.sbp.end(),
                          "a bool tensor cannot be a partial sum");
  const int world_size = rank_context().identity().world_size;
  require<PlacementError>(layout.placement.max_rank() < world_size,
                          "{} names rank {}, but the world size is {}; start ranks with spawn or `oneflow launch`",
                          layout.placement, layout.placement.max_rank(), world_size);
}

std::string ranks_to_string(std::span<const int> ranks) {
  constexpr size_t kShortestRun = 5;
  std::string text = "[";
  for (size_t index = 0; index < ranks.size(); ++index) {
    text += (index > 0 ? ", " : "") + std::to_string(ranks[index]);
    size_t last = index;
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    if (last - index + 1 < kShortestRun) continue;
    text += ".." + std::to_string(ranks[last]);
    index = last;
  }
  return text + "]";
}

}  // namespace oneflow::detail
