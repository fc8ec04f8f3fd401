#include "planner/planner.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <unordered_map>

namespace oneflow::detail {
namespace {

// The outermost dim that cuts about evenly, since its slices are contiguous; else the longest.
Box slice_of(Box box, int count, int index) {
  constexpr int kNearlyEven = 8;
  const auto cuts_evenly = [&](int64_t size) { return size % count == 0 || size >= kNearlyEven * count; };
  const int64_t* size = std::ranges::find_if(box.shape, cuts_evenly);
  if (size == box.shape.end()) size = std::ranges::max_element(box.shape);
  box.split(static_cast<int>(size - box.shape.begin()), count, index);
  return box;
}

// A box of no dims cannot be empty, so a 0-dim tensor is planned as one of shape (1,).
Shape with_a_dim(const Shape& shape) { return shape.empty() ? Shape{1} : shape; }

}  // namespace

Planner::Planner(const Shape& shape, const Layout& from, const Layout& to)
    : from_(with_a_dim(shape), from), to_(with_a_dim(shape), to), match_(match_pattern(from_, to_)) {
  choose_keepers();
  form_teams();
  moved_ = count_moved(shape.numel());
}

// The term with the most copies of a block in place keeps it, so that as little as possible moves.
void Planner::choose_keepers() {
  if (to_.parts == 1) return;
  std::map<std::tuple<int, int, int>, int> copies;
  for (const Holder& source : from_.holders) {
    if (const Holder* target = to_.find(source.rank)) ++copies[{piece_of(source), target->tile, target->part}];
  }
  int most = 0;
  for (const auto& [key, count] : copies) {
    const auto [piece, tile, part] = key;
    const auto [keeper, is_first] = keepers_.try_emplace({piece, tile}, part);
    if (!is_first && count <= most) continue;
    keeper->second = part;
    most = count;
  }
}

void Planner::form_teams() {
  const bool is_all_reduce = match_.pattern == Pattern::all_reduce;
  if (is_all_reduce) {
    team_size_ = from_.parts / to_.parts;
  } else if (from_.parts > to_.parts && match_.pattern != Pattern::reduce_scatter) {
    team_size_ = to_.replicas;
  }
  std::unordered_map<int64_t, int> joined;
  shares_.reserve(to_.holders.size());
  for (const Holder& target : to_.holders) {
    const int64_t team = is_all_reduce ? match_.groups[from_.layout.placement.index_of(target.rank)]
                                       : target.tile * to_.parts + target.part;
    shares_.push_back({team, team_size_ == 1 ? target.box : slice_of(target.box, team_size_, joined[team]++)});
  }
}

// Every term reaches every team, but for what is there already. Saturates, since a sum can pass int64.
int64_t Planner::count_moved(int64_t numel) const {
  __extension__ __int128 moved = numel;
  moved *= int64_t{from_.parts} * (to_.replicas / team_size_);
  for (const Holder& target : to_.holders) {
    const Box& slice = share_of(target).slice;
    const Holder* source = from_.find(target.rank);
    if (source && takes(target, *source)) moved -= intersect(source->box, slice).numel();
    moved += target.box.numel() - slice.numel();
  }
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  return moved > kMost ? kMost : static_cast<int64_t>(moved);
}

// All copies of a target term decide alike, so they stay equal.
bool Planner::takes(const Holder& target, const Holder& source) const {
  if (to_.parts == 1) return true;
  const int piece = piece_of(source);
  if (const auto keeper = keepers_.find({piece, target.tile}); keeper != keepers_.end()) {
    return target.part == keeper->second;
  }
  const Holder* neighbour = to_.find(from_.at(source.tile, source.part, 0).rank);
  return target.part == (neighbour ? neighbour->part : piece % to_.parts);
}

// A rank of the source reads its own copy of the tensor, and the others take turns.
int Planner::replica_for(const Holder& target) const {
  const Holder* source = from_.find(target.rank);
  return source ? source->replica : static_cast<int>(&target - to_.holders.data()) % from_.replicas;
}

Round Planner::first_round(int rank) const {
  Round round;
  if (const Holder* source = from_.find(rank)) {
    for (const Holder& target : to_.holders) {
      if (replica_for(target) != source->replica) continue;
      const Box box = intersect(source->box, share_of(target).slice);
      if (box.numel() > 0 && takes(target, *source)) round.sends.push_back({target.rank, box});
    }
  }
  if (const Holder* target = to_.find(rank)) {
    const int replica = replica_for(*target);
    for (int tile = 0; tile < from_.tiles; ++tile) {
      const Box box = intersect(from_.at(tile, 0, replica).box, share_of(*target).slice);
      if (box.numel() == 0) continue;
      const size_t first = round.receives.size();
      for (int part = 0; part < from_.parts; ++part) {
        const Holder& source = from_.at(tile, part, replica);
        if (takes(*target, source)) round.receives.push_back({source.rank, box, round.receives.size() > first});
      }
    }
  }
  return round;
}

Round Planner::second_round(const Holder& target) const {
  Round round;
  const Share& mine = share_of(target);
  for (const Holder& other : to_.holders) {
    const Share& theirs = share_of(other);
    if (theirs.team != mine.team || other.rank == target.rank) continue;
    if (mine.slice.numel() > 0) round.sends.push_back({other.rank, mine.slice});
    if (theirs.slice.numel() > 0) round.receives.push_back({other.rank, theirs.slice});
  }
  return round;
}

std::vector<int> Planner::group_of(int rank) const {
  std::vector<int> group;
  if (moved_ == 0 || (!from_.find(rank) && !to_.find(rank))) return group;
  if (match_.groups.empty()) {
    group = from_.layout.placement.ranks();
    for (const Holder& target : to_.holders) {
      if (!from_.find(target.rank)) group.push_back(target.rank);
    }
  } else if (const int64_t mine = match_.groups[from_.layout.placement.index_of(rank)]; mine >= 0) {
    for (size_t i = 0; i < from_.holders.size(); ++i) {
      if (match_.groups[i] == mine) group.push_back(from_.holders[i].rank);
    }
  }
  if (group.size() == 1) group.clear();
  std::ranges::sort(group);
  return group;
}

Plan Planner::plan(int rank) const {
  const Holder* source = from_.find(rank);
  const Holder* target = to_.find(rank);
  const Box nothing{{0}, {0}};
  Plan plan;
  plan.held = source ? source->box : nothing;
  plan.wanted = target ? target->box : nothing;
  plan.group = group_of(rank);
  plan.rounds.push_back(first_round(rank));
  if (!plan.group.empty()) {
    plan.pattern = match_.pattern;
    plan.is_uniform = match_.is_uniform;
    plan.root = match_.root;
    if (team_size_ > 1) plan.rounds.push_back(target ? second_round(*target) : Round());
  }
  if (!target) return plan;

  const Box& slice = share_of(*target).slice;
  const Round& first = plan.rounds[0];
  int64_t covered = 0;
  for (const Transfer& receive : first.receives) covered += receive.adds ? 0 : receive.box.numel();
  plan.starts_from_zero = covered < slice.numel();

  const auto is_remote = [&](const Transfer& transfer) { return transfer.peer != rank; };
  const auto reads_slice = [&](const Transfer& send) {
    return is_remote(send) && intersect(send.box, slice).numel() > 0;
  };
  plan.works_in_place = !plan.starts_from_zero && !(std::ranges::any_of(first.receives, is_remote) &&
                                                    std::ranges::any_of(first.sends, reads_slice));
  return plan;
}

}  // namespace oneflow::detail
