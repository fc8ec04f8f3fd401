#include "global/support.h"

namespace oneflow::testing {
namespace {

using Options = const TensorOptions&;
using Maker = Tensor (*)(Options);

/// Runs `check` on five ranks for each layout of a 1-dim or 2-dim tensor, on grids that leave one out.
void for_each_layout(int dims, const std::function<void(const Layout&)>& check) {
  spawn(5, [&](int) {
    const Sbp last = sbp::split(dims - 1);
    for (const Sbp sbp : {kB, kP, kS0, last}) {
      check({Placement("cpu", {4, 0, 2}), sbp});
      check({Placement("cpu", {{3, 1}, {2, 4}}), {sbp, last}});
    }
  });
}

void expect_as_on_one_device(int dims, const std::vector<Maker>& makers) {
  for_each_layout(dims, [&](const Layout& layout) {
    for (size_t i = 0; i < makers.size(); ++i) {
      SCOPED_TRACE("maker " + std::to_string(i) + " as " + to_string(layout));
      manual_seed(7);
      const Tensor expected = makers[i]({});
      manual_seed(7);
      const Tensor actual = makers[i]({.placement = layout.placement, .sbp = layout.sbp});
      EXPECT_EQ((Layout{actual.placement(), actual.sbp()}), layout);
      EXPECT_EQ(actual.dtype(), expected.dtype());
      EXPECT_EQ(whole(actual), values(expected));
    }
  });
}

TEST(GlobalCreation, GivesTheOneDeviceValues) {
  expect_as_on_one_device(
      1, {[](Options o) { return arange(3, 20, 2, o); }, [](Options o) { return arange(0.1, 0.9, 0.1, o); },
          [](Options o) { return linspace(-1, 2, 7, o); }});
  expect_as_on_one_device(2, {[](Options o) { return zeros({2, 3}, o); }, [](Options o) { return ones({0, 3}, o); },
                              [](Options o) { return full({5, 3}, 2.5, o); }, [](Options o) { return eye(5, o); },
                              [](Options o) { return tensor({{1, 2, 3}, {4, 5, 6}}, o); },
                              [](Options o) { return ones_like(empty({3, 4}, o)); },
                              [](Options o) { return full_like(empty({3, 4}).t(), 3, o); }});
}

TEST(GlobalRandom, WithASeedGivesTheOneDeviceValues) {
  expect_as_on_one_device(1, {[](Options o) { return randperm(11, o); }});
  expect_as_on_one_device(
      2, {[](Options o) { return rand({5, 7}, o); }, [](Options o) { return randn({5, 7}, o); },
          [](Options o) { return randint(-5, 90, {3, 9}, o); }, [](Options o) { return randn_like(empty({2, 7}, o)); },
          [](Options o) { return rand_like(empty({7, 3}).t(), o); },
          [](Options o) { return empty({5, 3}, o).uniform_(2, 3); },
          [](Options o) { return empty({5, 3}, o).normal_(2, 3); },
          [](Options o) { return rand({4, 4}), rand({4, 4}, o), randn({4, 4}, o); }});
}

TEST(GlobalRandom, ReplicasAgreeHoweverTheRanksWereSeeded) {
  for (const bool is_seeded : {false, true}) {
    spawn(3, [&](int rank) {
      if (is_seeded) manual_seed(rank);
      for (int draw = 0; draw < rank; ++draw) rand({1});
      rand({2}, {.placement = Placement("cpu", {1})});
      const Tensor x = randn({6}, {.placement = Placement::all()});
      const Tensor dropped = x * (rand_like(x) > 0.5);
      EXPECT_NO_THROW(dropped.to_local().to_global(Placement::all(), kB));
      EXPECT_NE(values(x), values(randn_like(x)));
    });
  }
}

TEST(GlobalRandom, NeverRepeatsALocalDraw) {
  spawn(2, [](int) {
    manual_seed(1);
    std::vector<Values> drawn;
    for (int round = 0; round < 3; ++round) {
      drawn.push_back(values(rand({4})));
      drawn.push_back(values(rand({4}, {.placement = Placement::all()})));
    }
    std::ranges::sort(drawn);
    EXPECT_EQ(std::ranges::adjacent_find(drawn), drawn.end());
  });
}

TEST(GlobalCreation, MakesLeavesAndRefusesBadOptions) {
  spawn(2, [](int rank) {
    const Placement all = Placement::all();
    const Tensor x = ones({3}, {.placement = all, .sbp = kP, .requires_grad = true});
    EXPECT_TRUE(x.is_leaf() && x.requires_grad());
    EXPECT_EQ(zeros_like(x, {.dtype = bool_}).sbp(), SbpList(kB));
    EXPECT_ERROR(ones({3}, {.sbp = kS0}), PlacementError, "needs a placement");
    EXPECT_ERROR(ones({3}, {.device = "cpu", .placement = all}), PlacementError, "not both");
    EXPECT_ERROR(ones({3}, {.placement = all, .sbp = kS1}), PlacementError, "no dim 1");
    EXPECT_ERROR(randn({3}, {.placement = all, .sbp = kS1}), PlacementError, "no dim 1");
    EXPECT_ERROR(ones({3}, {.dtype = bool_, .placement = all, .sbp = kP}), PlacementError, "bool");
    EXPECT_ERROR(tensor({rank}, {.placement = all}), PlacementError, "different values");
  });
}

}  // namespace
}  // namespace oneflow::testing
