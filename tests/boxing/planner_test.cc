#include <gmock/gmock.h>

#include <map>

#include "oneflow/boxing/boxing.h"
#include "oneflow/boxing/plan.h"
#include "support/random_layouts.h"

namespace oneflow::detail {
namespace {

using testing::ExpectedShard;
using testing::RandomLayouts;

constexpr Sbp kS0 = sbp::split(0);
constexpr Sbp kS1 = sbp::split(1);
constexpr Sbp kB = sbp::broadcast;
constexpr Sbp kP = sbp::partial_sum;

Placement first_ranks(int count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return {"cpu", ranks};
}

Layout only(int rank) { return {{"cpu", rank}, kB}; }

TEST(Planner, FindsTheCollectives) {
  const Placement four = first_ranks(4);
  const auto name = [](const Layout& from, const Layout& to) { return to_string(plan_boxing({8, 4}, from, to, 2)); };
  EXPECT_EQ(name({four, kP}, only(2)), "reduce(root=2)");
  EXPECT_EQ(name({four, kS0}, only(2)), "gather(root=2)");
  EXPECT_EQ(name({four, kB}, only(2)), "local");
  EXPECT_EQ(name(only(1), {four, kB}), "broadcast(root=1)");
  EXPECT_EQ(name(only(1), {four, kS1}), "scatter(root=1)");
  EXPECT_EQ(name({four, kP}, {four, kB}), "all_reduce");
  EXPECT_EQ(name({four, kP}, {four, kS1}), "reduce_scatter");
  EXPECT_EQ(name({four, kS0}, {four, kB}), "all_gather");
  EXPECT_EQ(name({four, kS0}, {four, kS1}), "all_to_all");
  EXPECT_EQ(name({four, kB}, {four, kS0}), "local");
  EXPECT_EQ(name({four, kB}, {four, kP}), "local");
  EXPECT_EQ(name({four, kS0}, {four, kP}), "local");
  EXPECT_EQ(name({four, kP}, {{"cpu", {3, 1, 0, 2}}, kB}), "all_reduce");
  EXPECT_EQ(name({four, kS0}, {{"cpu", {4, 5}}, kS1}), "send_recv");
}

TEST(Planner, KeepsACollectiveInsideOneAxisOfAGrid) {
  const Placement grid("cpu", {{0, 1}, {2, 3}});
  const Plan rows = plan_boxing({8, 4}, {grid, {kS0, kP}}, {grid, {kS0, kB}}, 3);
  EXPECT_EQ(to_string(rows), "all_reduce");
  EXPECT_EQ(rows.group, (std::vector{2, 3}));
  const Plan columns = plan_boxing({8, 4}, {grid, {kP, kB}}, {grid, {kS0, kB}}, 3);
  EXPECT_EQ(to_string(columns), "reduce_scatter");
  EXPECT_EQ(columns.group, (std::vector{1, 3}));
  EXPECT_TRUE(columns.is_uniform);
  EXPECT_FALSE(plan_boxing({7, 4}, {grid, {kP, kB}}, {grid, {kS0, kB}}, 3).is_uniform);
}

TEST(Planner, MovesTheLeastFromManyToOne) {
  const Shape shape{840, 3};
  const int64_t whole = shape.numel();
  for (int n = 1; n <= 8; ++n) {
    const auto moved = [&](Sbp sbp, int target) {
      int64_t total = 0;
      for (int rank = 0; rank <= n; ++rank) {
        total += elements_received(plan_boxing(shape, {first_ranks(n), sbp}, only(target), rank), rank);
      }
      return total;
    };
    for (int member = 0; member < n; ++member) {
      EXPECT_EQ(moved(kS0, member), whole / n * (n - 1));
      EXPECT_EQ(moved(kP, member), whole * (n - 1));
      EXPECT_EQ(moved(kB, member), 0);
    }
    EXPECT_EQ(moved(kS0, n), whole);
    EXPECT_EQ(moved(kP, n), whole * n);
    EXPECT_EQ(moved(kB, n), whole);
  }
}

TEST(Planner, PlansOneRankOfALargeWorld) {
  const Placement world = first_ranks(1024);
  const Plan plan = plan_boxing({2048, 1024}, {world, kS0}, {world, kS1}, 517);
  EXPECT_EQ(to_string(plan), "all_to_all");
  EXPECT_EQ(elements_received(plan, 517), 2 * 1023);
  EXPECT_EQ(elements_received(plan_boxing({2048, 1024}, {world, kP}, {world, kB}, 517), 517), 2 * 1023 * 2048);
}

/// The plans of all ranks for one random boxing.
struct Plans {
  Shape shape;
  Layout from;
  Layout to;
  std::vector<Plan> of;

  Plans(RandomLayouts& random, bool may_be_partial) : shape(random.shape()) {
    const int world_size = 1 + random.below(8);
    from = random.layout(random.placement(world_size, DeviceType::cpu), shape, may_be_partial);
    to = random.layout(random.below(2) == 0 ? from.placement : random.placement(world_size, DeviceType::cpu), shape,
                       may_be_partial);
    for (int rank = 0; rank < world_size; ++rank) of.push_back(plan_boxing(shape, from, to, rank));
  }

  std::string text() const { return to_string(shape) + " from " + to_string(from) + " to " + to_string(to); }
};

TEST(Planner, NoRankReceivesWhatItHasOrDoesNotNeed) {
  RandomLayouts random(1);
  for (int trial = 0; trial < 3000; ++trial) {
    const Plans plans(random, false);
    for (int rank = 0; rank < std::ssize(plans.of); ++rank) {
      int64_t lacks = 0;
      if (plans.to.placement.contains(rank)) {
        const ExpectedShard wanted(plans.shape, plans.to, rank);
        lacks = wanted.shape.numel();
        if (plans.from.placement.contains(rank)) {
          const ExpectedShard held(plans.shape, plans.from, rank);
          lacks -= intersect({held.offset, held.shape}, {wanted.offset, wanted.shape}).numel();
        }
      }
      ASSERT_EQ(elements_received(plans.of[rank], rank), lacks) << plans.text() << ", rank " << rank;
    }
  }
}

// A transport relies on all of this to pair its messages.
void expect_ranks_agree(const Plans& plans) {
  std::map<std::tuple<size_t, int, int>, Box> sent;
  std::map<std::tuple<size_t, int, int>, Box> received;
  int64_t moved = 0;
  for (int rank = 0; rank < std::ssize(plans.of); ++rank) {
    const Plan& plan = plans.of[rank];
    moved += elements_received(plan, rank);
    for (const int peer : plan.group) {
      const Plan& theirs = plans.of[peer];
      ASSERT_TRUE(theirs.group == plan.group && theirs.pattern == plan.pattern && theirs.root == plan.root &&
                  theirs.is_uniform == plan.is_uniform && theirs.rounds.size() == plan.rounds.size());
    }
    for (size_t round = 0; round < plan.rounds.size(); ++round) {
      for (const auto& [peer, box, adds] : plan.rounds[round].sends) {
        ASSERT_TRUE(peer == rank || std::ranges::binary_search(plan.group, peer));
        ASSERT_TRUE(sent.emplace(std::tuple(round, rank, peer), box).second);
      }
      for (const auto& [peer, box, adds] : plan.rounds[round].receives) {
        ASSERT_TRUE(received.emplace(std::tuple(round, peer, rank), box).second);
      }
    }
    if (!plan.is_uniform || plan.held.numel() == 0) continue;
    if (plan.pattern == Pattern::all_gather) {
      ASSERT_EQ(plan.rounds[0].receives.size(), plan.group.size());
    } else if (plan.pattern == Pattern::reduce_scatter) {
      ASSERT_EQ(plan.rounds[0].sends.size(), plan.group.size());
    }
  }
  ASSERT_TRUE(sent == received);
  ASSERT_EQ(elements_moved(plans.shape, plans.from, plans.to), moved);
}

TEST(Planner, RanksAgreeWithoutTalking) {
  RandomLayouts random(2);
  for (int trial = 0; trial < 5000; ++trial) {
    const Plans plans(random, true);
    ASSERT_NO_FATAL_FAILURE(expect_ranks_agree(plans)) << plans.text();
  }
}

}  // namespace
}  // namespace oneflow::detail
