#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <random>
#include <vector>

#include "oneflow/core/sbp.h"

namespace oneflow::testing {

/// Shapes and layouts for property tests. A seed gives the same ones on every rank.
class RandomLayouts {
 public:
  explicit RandomLayouts(uint64_t seed) : engine_(seed) {}

  int below(int count) { return static_cast<int>(engine_() % count); }

  std::vector<int> permutation(int count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, engine_);
    return order;
  }

  /// From 0 to 3 dims, with sizes that often divide evenly, often leave shards empty, and now and then are 0.
  Shape shape() {
    constexpr int64_t kSizes[] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 6, 6, 7, 8, 8, 12};
    constexpr int kDims[] = {0, 1, 1, 2, 2, 2, 3, 3};
    Shape shape;
    for (int dims = kDims[below(std::size(kDims))]; dims > 0; --dims) shape.push_back(kSizes[below(std::size(kSizes))]);
    return shape;
  }

  /// Some of the world's ranks, in any order, on a grid of 1 to 3 axes.
  Placement placement(int world_size, DeviceType device) {
    std::vector<int> ranks = permutation(world_size);
    if (below(2) == 0) ranks.resize(1 + below(world_size));
    if (below(2) == 0) std::ranges::sort(ranks);
    Shape grid;
    int left = static_cast<int>(ranks.size());
    for (int axes = below(3); axes > 0; --axes) {
      int size = 1 + below(left);
      while (left % size != 0) --size;
      grid.push_back(size);
      left /= size;
    }
    grid.push_back(left);
    return {device, RankGrid(ranks, grid)};
  }

  Layout layout(const Placement& placement, const Shape& shape, bool may_be_partial) {
    Layout layout{placement};
    while (layout.sbp.size() < placement.grid().size()) {
      const int kind = below(4);
      layout.sbp.push_back(kind < 2 && !shape.empty()        ? sbp::split(below(shape.size()))
                           : kind % 2 == 0 && may_be_partial ? sbp::partial_sum
                                                             : sbp::broadcast);
    }
    return layout;
  }

 private:
  std::mt19937_64 engine_;
};

/// What a rank holds, worked out from the definition of a layout and not by the library.
struct ExpectedShard {
  Shape offset;
  Shape shape;
  int term = 0;  ///< Its position along the partial axes.
  int terms = 1;
  int copy = 0;  ///< Its position along the broadcast axes.

  ExpectedShard(const Shape& whole, const Layout& layout, int rank)
      : offset(Shape::filled(whole.size(), 0)), shape(whole) {
    int index = layout.placement.index_of(rank);
    int stride = layout.placement.size();
    for (int axis = 0; axis < layout.sbp.size(); ++axis) {
      const int count = static_cast<int>(layout.placement.grid()[axis]);
      stride /= count;
      const int position = index / stride;
      index %= stride;
      const Sbp sbp = layout.sbp[axis];
      if (sbp.is_partial_sum()) {
        term = term * count + position;
        terms *= count;
      } else if (sbp.is_broadcast()) {
        copy = copy * count + position;
      } else {
        const int64_t size = shape[sbp.dim()];
        const auto length = [&](int slice) { return (size + count - 1 - slice) / count; };
        for (int slice = 0; slice < position; ++slice) offset[sbp.dim()] += length(slice);
        shape[sbp.dim()] = length(position);
      }
    }
  }
};

}  // namespace oneflow::testing
