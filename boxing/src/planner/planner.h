#pragma once

#include <map>
#include <utility>
#include <vector>

#include "oneflow/boxing/plan.h"
#include "planner/patterns.h"
#include "planner/tiling.h"

namespace oneflow::detail {

/// Routes a boxing by one rule: each rank of the target takes, from one copy of every term of every source tile, the
/// block that it wants. Sender and receiver work that out separately, and agree.
class Planner {
 public:
  Planner(const Shape& shape, const Layout& from, const Layout& to);

  Plan plan(int rank) const;
  /// What all ranks together receive from others.
  int64_t elements_moved() const { return moved_; }

 private:
  /// Ranks of the target that want the same sum form a team, and each makes one slice of it.
  struct Share {
    int64_t team;
    Box slice;
  };

  void choose_keepers();
  void form_teams();
  int64_t count_moved(int64_t numel) const;

  int piece_of(const Holder& source) const { return source.tile * from_.parts + source.part; }
  const Share& share_of(const Holder& target) const { return shares_[&target - to_.holders.data()]; }
  bool takes(const Holder& target, const Holder& source) const;
  int replica_for(const Holder& target) const;

  Round first_round(int rank) const;
  Round second_round(const Holder& target) const;
  std::vector<int> group_of(int rank) const;

  Tiling from_;
  Tiling to_;
  Match match_;
  /// For a partial target: which of its terms keeps a (source piece, target tile), where one already holds it.
  std::map<std::pair<int, int>, int> keepers_;
  std::vector<Share> shares_;
  int team_size_ = 1;
  int64_t moved_ = 0;
};

}  // namespace oneflow::detail
