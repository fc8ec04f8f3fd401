#include "planner/patterns.h"

#include <algorithm>
#include <optional>
#include <utility>

namespace oneflow::detail {
namespace {

bool is_inside(const Box& inner, const Box& outer) { return intersect(inner, outer).numel() == inner.numel(); }

bool has_same_ranks(const Tiling& from, const Tiling& to) {
  return from.holders.size() == to.holders.size() &&
         std::ranges::all_of(from.holders, [&](const Holder& holder) { return to.find(holder.rank) != nullptr; });
}

// Whether whatever stays partial was partial along the same axes, so that each term stays among its ranks.
bool keeps_parts_apart(const Tiling& from, const Tiling& to) {
  if (to.parts == 1) return true;
  const Placement& a = from.layout.placement;
  const Placement& b = to.layout.placement;
  if (a.grid() != b.grid() || a.ranks() != b.ranks()) return false;
  for (int axis = 0; axis < a.grid().size(); ++axis) {
    if (a.grid()[axis] > 1 && to.layout.sbp[axis].is_partial_sum() && !from.layout.sbp[axis].is_partial_sum()) {
      return false;
    }
  }
  return true;
}

// Tests what each rank holds against what it wants, so it also sees collectives between reordered or reshaped grids.
std::optional<Match> match_within_groups(const Tiling& from, const Tiling& to) {
  if (!has_same_ranks(from, to) || !keeps_parts_apart(from, to)) return std::nullopt;
  const auto all = [&](const auto& test) {
    return std::ranges::all_of(from.holders,
                               [&](const Holder& held) { return test(held.box, to.find(held.rank)->box); });
  };
  const int terms = from.parts / to.parts;

  Match match;
  for (const Holder& held : from.holders) {
    const Holder& wanted = *to.find(held.rank);
    const int64_t larger_tile = terms > 1 ? held.tile : wanted.tile;
    match.groups.push_back((larger_tile * from.replicas + held.replica) * to.parts + wanted.part);
  }

  if (terms == 1) {
    if (from.tiles <= to.tiles || !all(is_inside)) return std::nullopt;
    match.pattern = Pattern::all_gather;
    match.is_uniform = from.tiles % to.tiles == 0 && all([&](const Box& held, const Box& wanted) {
                         return held.numel() > 0 && held.numel() * (from.tiles / to.tiles) == wanted.numel();
                       });
  } else if (from.tiles == to.tiles) {
    if (!all(std::equal_to<>())) return std::nullopt;
    match.pattern = Pattern::all_reduce;
    match.is_uniform = true;
  } else {
    std::vector<std::pair<int64_t, int>> tiles_by_group;
    tiles_by_group.reserve(from.holders.size());
    for (size_t i = 0; i < from.holders.size(); ++i) {
      tiles_by_group.emplace_back(match.groups[i], to.find(from.holders[i].rank)->tile);
    }
    std::ranges::sort(tiles_by_group);
    if (from.tiles * terms != to.tiles || std::ranges::adjacent_find(tiles_by_group) != tiles_by_group.end() ||
        !all([](const Box& held, const Box& wanted) { return is_inside(wanted, held); })) {
      return std::nullopt;
    }
    match.pattern = Pattern::reduce_scatter;
    match.is_uniform = all([&](const Box& held, const Box& wanted) { return held.numel() == wanted.numel() * terms; });
  }
  return match;
}

Match match_to_one(const Tiling& from, int root) {
  if (from.parts == 1) return from.tiles > 1 ? Match{.pattern = Pattern::gather, .root = root} : Match{};
  Match match{.pattern = Pattern::reduce, .root = root};
  const Holder* held = from.find(root);
  if (!held) return match;
  match.is_uniform = from.tiles == 1;
  for (const Holder& holder : from.holders) match.groups.push_back(holder.replica == held->replica ? 0 : -1);
  return match;
}

}  // namespace

Match match_pattern(const Tiling& from, const Tiling& to) {
  if (to.holders.size() == 1) return match_to_one(from, to.holders[0].rank);
  if (from.holders.size() == 1) {
    if (to.tiles == 1 && to.replicas == 1) return {};
    return {.pattern = to.tiles > 1 ? Pattern::scatter : Pattern::broadcast, .root = from.holders[0].rank};
  }
  if (auto match = match_within_groups(from, to)) return std::move(*match);
  if (has_same_ranks(from, to) && from.parts == to.parts && from.tiles > 1 && to.tiles > 1)
    return {Pattern::all_to_all};
  return {};
}

}  // namespace oneflow::detail
