#pragma once

#include <vector>

#include "oneflow/core/internal/shard.h"

namespace oneflow::detail {

/// What one rank holds under a layout. Its coordinates along the split, partial and broadcast axes make three numbers.
struct Holder {
  int rank = 0;
  int tile = 0;     ///< Which block of the tensor.
  int part = 0;     ///< Which term of that block's sum.
  int replica = 0;  ///< Which copy of that term.
  Box box = {};
};

/// A layout with the grid's axes forgotten, which is why the planner has no cases for them.
class Tiling {
 public:
  Tiling(const Shape& shape, const Layout& layout);

  /// Null outside the placement.
  const Holder* find(int rank) const {
    const int index = layout.placement.index_of(rank);
    return index < 0 ? nullptr : &holders[index];
  }
  const Holder& at(int tile, int part, int replica) const { return holders[by_role_[role(tile, part, replica)]]; }

  Layout layout;
  std::vector<Holder> holders;  ///< In the order of the placement.
  int tiles = 1;
  int parts = 1;
  int replicas = 1;

 private:
  int role(int tile, int part, int replica) const { return (tile * parts + part) * replicas + replica; }

  std::vector<int> by_role_;
};

}  // namespace oneflow::detail
