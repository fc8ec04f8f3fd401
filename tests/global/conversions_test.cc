#include "global/support.h"

namespace oneflow::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

TEST(ToGlobal, CutsRowsInBalancedShardsAndJoinsThemAgain) {
  spawn(4, [](int rank) {
    for (const auto& [rows, lengths] : {std::pair{5, std::array{2, 1, 1, 1}}, {2, {1, 1, 0, 0}}}) {
      const Tensor x = spread(counting({rows, 3}), kB).to_global(kS0);
      EXPECT_EQ(x.shape(), Shape({rows, 3}));
      EXPECT_EQ(x.to_local().shape(), Shape({lengths[rank], 3}));
      EXPECT_EQ(values(x.to_global(kB).to_local()), values(counting({rows, 3})));
    }
  });
}

TEST(ToGlobal, BroadcastToPartialSumAndBackIsExact) {
  spawn(3, [](int rank) {
    const Tensor x = tensor({0.1, -1e30, 7e-30});
    const Tensor parts = spread(x, kB).to_global(kP);
    EXPECT_EQ(values(parts.to_local()), rank == 0 ? values(x) : Values(3, 0));
    EXPECT_EQ(values(parts.to_global(kB).to_local()), values(x));
  });
}

TEST(ToGlobal, FollowsTheOrderOfTheGrid) {
  spawn(4, [](int rank) {
    const Tensor x = distribute(counting({2, 2}), Placement("cpu", {{0, 3}, {1, 2}}), {kS0, kS1});
    EXPECT_EQ(x.to_local().item<int>(), (std::array{0, 2, 3, 1}[rank]));
  });
}

TEST(ToGlobal, RebalancesPiecesAndReturnsTheirGradients) {
  spawn(4, [](int rank) {
    const Tensor all = counting({10, 2});
    const Tensor piece = all[Slice{3 * rank, 3 * rank + 3}].clone().requires_grad_();
    const Tensor x = piece.to_global(Placement::all(), kS0);
    EXPECT_EQ(x.shape(), Shape({10, 2}));
    EXPECT_EQ(x.to_local().size(0), rank < 2 ? 3 : 2);
    EXPECT_EQ(values(x), values(all));
    sum(x * x).backward();
    EXPECT_EQ(values(piece.grad()), values(piece * 2));
  });
}

TEST(ToGlobal, JoinsUnevenTilesOfAGrid) {
  spawn(4, [](int rank) {
    const Tensor all = counting({5, 6});
    const Tensor tile = all[{rank < 2 ? Slice{0, 1} : Slice{1}, rank % 2 == 0 ? Slice{0, 5} : Slice{5}}];
    EXPECT_EQ(values(tile.to_global(Placement("cpu", {{0, 1}, {2, 3}}), {kS0, kS1})), values(all));
  });
}

TEST(ToGlobal, RefusesDifferentValuesAsBroadcastOnEveryRank) {
  spawn(3, [](int rank) {
    const Tensor own = full({2}, rank == 2 ? 1.0 : 0.0);
    EXPECT_ERROR(own.to_global(Placement::all(), kB), PlacementError, "use distribute");
    EXPECT_EQ(values(own.to_global(Placement::all(), kB, {.check_replicas = false}).to_local()), values(own));
  });
}

TEST(ToGlobal, RefusesPiecesThatDoNotFitOnEveryRank) {
  spawn(2, [](int rank) {
    const Placement all = Placement::all();
    EXPECT_ERROR(ones({2, 3 + rank}).to_global(all, kS0), ShapeError, "(2, 4) on rank 1");
    EXPECT_ERROR(ones(Shape::filled(1 + rank, 2)).to_global(all, kS0), ShapeError, "rank 1 has shape (2, 2)");
    EXPECT_ERROR(ones({2}).to(rank == 0 ? float32 : int32).to_global(all, kP), DTypeError, "int32");
    EXPECT_ERROR(ones({2, 2}).to_global(all, sbp::split(rank)), PlacementError, "something else");
    EXPECT_ERROR((rank == 0 ? ones({2}) : Tensor()).to_global(all, kS0), ValueError, "undefined on rank 1");
    EXPECT_ERROR(ones({2}).to_global(all, kS1), PlacementError, "no dim 1");
    EXPECT_ERROR(ones({2}).to_global(all, {kS0, kB}), PlacementError, "one SBP for each");
    EXPECT_ERROR(ones({2}).to(bool_).to_global(all, kP), PlacementError, "bool");
    EXPECT_ERROR(ones({2}).to_global(Placement("cpu", {0, 2}), kB), PlacementError, "world size is 2");
    EXPECT_ERROR(ones({2}).to_global(Placement(), kB), PlacementError, "no placement");
    EXPECT_ERROR(ones({2}).to_global(kB), PlacementError, "is local");
    EXPECT_ERROR(distribute(ones({2}), all, kB, {.source = 2}), PlacementError, "source is rank 2");
    EXPECT_ERROR(spread(spread(ones({2}), kB), kB), PlacementError, "already global");
    EXPECT_EQ(values(sum_of(ones({2}))), Values({2, 2}));  // The ranks are still in step.
  });
}

TEST(ToGlobal, AgreesOnRequiresGrad) {
  spawn(2, [](int rank) {
    const Tensor piece = ones({2}).requires_grad_(rank == 1);
    const Tensor x = piece.to_global(Placement::all(), kS0);
    EXPECT_TRUE(x.requires_grad());
    sum(x.to_global(kB) * 3).backward();
    EXPECT_EQ(piece.grad().defined() ? values(piece.grad()) : Values(), rank == 1 ? Values({3, 3}) : Values());
  });
}

TEST(ToGlobal, SendsGradientsBackThroughOtherPlacements) {
  spawn(3, [](int rank) {
    const Tensor source = rank == 1 ? leaf({1, 2, 3}) : Tensor();
    const Tensor first = distribute(source, Placement("cpu", {0, 1}), kS0, {.source = 1});
    const Tensor second = (first * 2).to_global(Placement("cpu", {2}), kB);
    sum(second * second).backward();
    if (rank == 1) {
      EXPECT_EQ(values(source.grad()), Values({8, 16, 24}));
    }
  });
}

TEST(ToGlobal, WorksWithoutStartingRanks) {
  const Tensor x = counting({2, 2}).to_global(Placement::all(), kS0);
  EXPECT_EQ(values(matmul(x, x)), Values({2, 3, 6, 11}));
}

TEST(ToLocal, AliasesTheShard) {
  spawn(2, [](int rank) {
    const Tensor x = spread(zeros({3}), kS0);
    x.to_local().fill_(rank + 1);
    EXPECT_EQ(values(x), Values({1, 1, 2}));
  });
}

TEST(ToLocal, PartialSumWrappedAgainKeepsItsGradient) {
  spawn(3, [](int) {
    const Tensor x = sum_of(tensor({1.0, 2.0})).requires_grad_();
    sum(square(sum_of(x.to_local()))).backward();
    EXPECT_EQ(x.grad().sbp(), SbpList(kP));
    EXPECT_EQ(values(x.grad()), Values({6, 12}));
  });
}

TEST(ToLocal, ReplicasWithDifferentGradientsNeedAGradSbp) {
  spawn(2, [](int rank) {
    const Tensor weight = spread(ones({2}), kB).requires_grad_();
    EXPECT_ERROR(sum(weight.to_local() * (rank + 1)).backward(), PlacementError, "grad_sbp");
    sum(weight.to_local({.grad_sbp = kP}) * (rank + 1)).backward();
    EXPECT_EQ(values(weight.grad()), Values({3, 3}));
    EXPECT_ERROR(weight.to_local({.grad_sbp = kS0}), PlacementError, "S(0)");
  });
}

TEST(FullTensor, IsDifferentiable) {
  spawn(3, [](int) {
    const Tensor x = distribute(counting({3}), Placement("cpu", {1, 2}), kS0).requires_grad_();
    sum(square(x.full_tensor())).backward();
    EXPECT_EQ(whole(x.grad()), Values({0, 2, 4}));
  });
}

TEST(Outsider, HasTheMetadataAndNoData) {
  spawn(3, [](int rank) {
    const Tensor total = sum(distribute(counting({2, 3}), Placement("cpu", {0, 1}), kS0), 1, true);
    EXPECT_EQ(total.shape(), Shape({2, 1}));
    EXPECT_EQ(whole(total), Values({3, 12}));
    const Tensor scalar = sum(total);
    if (rank != 2) {
      EXPECT_EQ(scalar.item<int>(), 15);
      return;
    }
    EXPECT_EQ(total.to_local().shape(), Shape({0}));
    EXPECT_ERROR(scalar.item<int>(), PlacementError, "rank 2 is outside cpu[0, 1]");
  });
}

TEST(GlobalTensor, PrintsOnOneRankAlone) {
  spawn(2, [](int rank) {
    const Tensor x = spread(arange(4), kS0);
    if (rank == 0) return;
    EXPECT_THAT(to_string(x), AllOf(HasSubstr("size=(4,), sbp=S(0), placement=cpu[0, 1]"), HasSubstr("[2, 3]")));
    EXPECT_ERROR(x.data_ptr(), PlacementError, "to_local");
  });
}

TEST(GlobalTensor, CannotBeBoxedOnceItsRanksHaveEnded) {
  std::array<Tensor, 2> kept;
  spawn(2, [&](int rank) { kept.at(rank) = spread(counting({4}), kS0); });
  EXPECT_EQ(values(kept[1].to_local()), Values({2, 3}));
  EXPECT_ERROR(values(kept[0]), PlacementError, "world size is 1");
  EXPECT_ERROR(values(kept[1]), PlacementError, "belongs to rank 1");
  EXPECT_ERROR(kept[0] + kept[1], PlacementError, "different ranks");
}

}  // namespace
}  // namespace oneflow::testing
