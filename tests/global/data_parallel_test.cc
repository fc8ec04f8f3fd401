#include "global/support.h"

namespace oneflow::testing {
namespace {

using nn::DistributedDataParallel;

nn::Sequential perceptron(int seed) {
  manual_seed(seed);
  nn::Sequential network(nn::Linear(3, 8), nn::ReLU(), nn::Linear(8, 8), nn::ReLU(), nn::Linear(8, 2));
  network.to(float64);
  return network;
}

Tensor batch(int first, int rows) { return sin(counting({first + rows, 3})).to(float64)[Slice{first}]; }

Values flat(const nn::Module& module, Tensor (*pick)(const Tensor&)) {
  Values all;
  for (const Tensor& parameter : module.parameters())
    std::ranges::copy(values(pick(parameter)), std::back_inserter(all));
  return all;
}

Values weights(const nn::Module& module) {
  return flat(module, [](const Tensor& parameter) { return parameter; });
}

Values grads(const nn::Module& module) {
  return flat(module, [](const Tensor& parameter) { return parameter.grad(); });
}

void train(nn::Module& model, const Tensor& x) {
  optim::SGD optimizer(model.parameters(), {.lr = 0.1, .momentum = 0.9});
  for (int step = 0; step < 3; ++step) {
    optimizer.zero_grad();
    mean(square(model(x))).backward();
    optimizer.step();
  }
}

TEST(DataParallel, TrainsAsOneDeviceOnAllBatchesFromTheFirstRanksWeights) {
  nn::Sequential alone = perceptron(0);
  train(alone, batch(0, 6));
  for (const auto& [ranks, bucket_bytes] : {std::pair{3, 1}, {3, 300}, {2, 1 << 20}, {1, 300}}) {
    spawn(ranks, [&, rows = 6 / ranks, bytes = bucket_bytes](int rank) {
      DistributedDataParallel model(perceptron(rank), {.bucket_bytes = bytes});
      train(model, batch(rank * rows, rows));
      EXPECT_THAT(weights(model), near(weights(alone), 1e-14));
      EXPECT_NO_THROW(tensor(weights(model)).to_global(Placement::all(), kB));  // Alike to the bit.
    });
  }
}

TEST(DataParallel, AccumulatesWithoutSync) {
  nn::Sequential alone = perceptron(0);
  (sum(alone(batch(0, 4))) / 2).backward();
  spawn(2, [&](int rank) {
    DistributedDataParallel model(perceptron(0));
    nn::Sequential own = perceptron(0);
    {
      const auto no_sync = model.no_sync();
      sum(model(batch(rank, 1))).backward();
      sum(own(batch(rank, 1))).backward();
      EXPECT_EQ(grads(model), grads(own));
    }
    sum(model(batch(2 + rank, 1))).backward();
    EXPECT_THAT(grads(model), near(grads(alone), 1e-14));
  });
}

TEST(DataParallel, KeepsGradientsInItsBuckets) {
  spawn(2, [](int) {
    DistributedDataParallel model(nn::Linear(4, 4));
    sum(model(ones({1, 4}))).backward();
    const float* weight = model.module.weight.grad().data_ptr<float>();
    model.zero_grad();
    sum(model(ones({1, 4}))).backward();
    EXPECT_EQ(model.module.weight.grad().data_ptr<float>(), weight);
    EXPECT_EQ(model.module.bias.grad().data_ptr<float>(), weight + 16);
  });
}

TEST(DataParallel, ReducesWhileBackwardStillRuns) {
  spawn(2, [](int rank) {
    DistributedDataParallel model(nn::Sequential(nn::Linear(1, 1), nn::Linear(1, 1)), {.bucket_bytes = 1});
    const Tensor bias = model.parameters().back();
    bool has_run = false;
    const HookHandle hook = model.parameters()[0].register_hook([&](const Tensor&) {
      sum_of(ones({1}));  // A rank's calls run in order, so this waits for the reductions that have started.
      EXPECT_EQ(bias.grad().item<double>(), 1.5);
      has_run = true;
      return Tensor();
    });
    (model(ones({1, 1})) * (rank + 1)).backward();
    EXPECT_TRUE(has_run);
  });
}

struct Branches : nn::Module {
  Tensor& shared = add_parameter("shared", ones({2}));
  Tensor& rare = add_parameter("rare", ones({2}));
  Tensor& unused = add_parameter("unused", ones({2}));
  Tensor& frozen = add_parameter("frozen", ones({2}), false);

  Tensor operator()(double scale, bool takes_rare) const {
    return sum(takes_rare ? shared * frozen + rare : shared * frozen) * scale;
  }
};

TEST(DataParallel, AveragesARarelyUsedParameterWithZeros) {
  for (const int bucket_bytes : {1, 1000}) {
    spawn(2, [&](int rank) {
      DistributedDataParallel model(Branches(), {.bucket_bytes = bucket_bytes});
      for (int step = 0; step < 2; ++step) {
        model.zero_grad();
        model(4, rank == step).backward();
        EXPECT_EQ(values(model.module.shared.grad()), Values({4, 4}));
        EXPECT_EQ(values(model.module.rare.grad()), Values({2, 2}));
        EXPECT_FALSE(model.module.unused.grad().defined());
        EXPECT_FALSE(model.module.frozen.grad().defined());
      }
    });
  }
}

TEST(DataParallel, FollowsUnfreezingAndCasts) {
  spawn(2, [](int rank) {
    DistributedDataParallel model{Branches()};
    model(1, false).backward();
    model.module.frozen.requires_grad_();
    model.to(float64);
    model.zero_grad();
    model(rank + 1, false).backward();
    EXPECT_EQ(values(model.module.frozen.grad()), Values({1.5, 1.5}));
    EXPECT_EQ(values(model.module.shared.grad()), Values({1.5, 1.5}));
  });
}

TEST(DataParallel, WithBatchNormTakesTwoForwardsAndLetsOneRankEvaluate) {
  spawn(2, [](int rank) {
    DistributedDataParallel model(nn::BatchNorm1d(3, {.momentum = 1}));
    const Tensor x = counting({4, 3}) + 100 * rank;
    const Tensor first = sum(model(x * 2));
    (first + sum(model(x))).backward();
    EXPECT_EQ(values(model.module.bias.grad()), Values({8, 8, 8}));
    EXPECT_EQ(values(model.module.running_mean), Values({4.5, 5.5, 6.5}));
    if (rank == 0) {
      const NoGrad no_grad;
      model.eval();
      EXPECT_NEAR(mean(model(x)).item<double>(), 0, 1e-6);
      model.train();
    }
    sum(model(x)).backward();
    EXPECT_EQ(values(model.module.bias.grad()), Values({12, 12, 12}));
  });
}

TEST(DataParallel, ReportsARankWithFewerBatches) {
  const auto train_unevenly = [](int rank) {
    DistributedDataParallel model(perceptron(0));
    for (int step = 0; step < 3 - rank; ++step) sum(model(batch(0, 1))).backward();
  };
  EXPECT_THAT([&] { spawn(2, train_unevenly); },
              ::testing::ThrowsMessage<CommError>(
                  ::testing::AllOf(::testing::HasSubstr("DistributedDataParallel"), ::testing::HasSubstr("rank 1"))));
}

TEST(DataParallel, GivesEachRankItsOwnDropout) {
  struct Dropout : nn::Module {
    Tensor forward(const Tensor& x) override { return x * (rand_like(x) > 0.5); }
  };
  std::array<Values, 2> kept;
  spawn(2, [&](int rank) {
    manual_seed(0);
    kept.at(rank) = values(DistributedDataParallel(Dropout())(ones({64})));
  });
  EXPECT_NE(kept[0], kept[1]);
}

TEST(DataParallel, TrainsWithinAGroup) {
  spawn(3, [](int rank) {
    const nn::DataParallelOptions options{.ranks = Placement("cpu", {2, 0})};
    if (rank == 1) {
      EXPECT_ERROR(DistributedDataParallel(Branches(), options), PlacementError, "rank 1 is not one of");
      return;
    }
    DistributedDataParallel model(Branches(), options);
    model(rank + 1, false).backward();
    EXPECT_EQ(values(model.module.shared.grad()), Values({2, 2}));
  });
}

TEST(DataParallel, RefusesModelsThatDiffer) {
  spawn(2, [](int rank) {
    EXPECT_ERROR(DistributedDataParallel(nn::Linear(2, 3 + rank)), ValueError, "rank 1 has 'weight', float32 (4, 2)");
    EXPECT_ERROR(DistributedDataParallel(nn::Linear(2, 3), {.bucket_bytes = 0}), ValueError, "bucket_bytes");
    nn::Linear global(2, 3);
    global.to_global(Placement::all(), kB);
    EXPECT_ERROR(DistributedDataParallel(std::move(global), {}), PlacementError, "'weight' is global");
  });
}

}  // namespace
}  // namespace oneflow::testing
