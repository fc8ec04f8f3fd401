#include <oneflow/oneflow.h>

#include "support/checkpoints.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

namespace fs = std::filesystem;

nn::Sequential small_model() { return nn::Sequential(nn::Linear(3, 4), nn::BatchNorm1d(4), nn::Linear(4, 2)); }

StateDict gathered(const StateDict& state) {
  StateDict whole;
  for (const auto& [name, tensor] : state) whole[name] = tensor.full_tensor();
  return whole;
}

TEST(GlobalCheckpoint, LoadsIntoAnyLayoutAndSavesFromIt) {
  const fs::path original = checkpoint_path("model.safetensors");
  const StateDict expected = load(original);
  const std::vector<std::pair<int, Layout>> cases = {{1, {{"cpu", 0}, sbp::broadcast}},
                                                     {3, {{"cpu", {0, 1, 2}}, sbp::split(0)}},
                                                     {3, {{"cpu", {2, 1}}, sbp::split(1)}},
                                                     {2, {{"cpu", {0, 1}}, sbp::partial_sum}},
                                                     {4, {{"cpu", {{0, 3}, {1, 2}}}, {sbp::split(1), sbp::split(0)}}}};
  const TemporaryFolder folder;
  for (const auto& [world, layout] : cases) {
    for (const bool on_one_rank : {false, true}) {
      const int last = world - 1;
      const fs::path saved = folder / (on_one_rank ? "saved.pth" : "saved.safetensors");
      spawn(world, [&, &layout = layout](int rank) {
        nn::Sequential model = small_model();
        model.to_global(layout.placement, layout.sbp);
        const SbpList before = model.parameters()[0].sbp();
        model.load_state_dict(on_one_rank ? load(rank == last ? original : "", {.src_rank = last}) : load(original));
        EXPECT_EQ(model.parameters()[0].sbp(), before);
        on_one_rank ? save(model.state_dict(), rank == last ? saved : "", {.dst_rank = last})
                    : save(model.state_dict(), saved);
        expect_same_tensors(load(saved), expected);
      });
      fs::remove(saved);
    }
  }
}

TEST(GlobalCheckpoint, OneRankReadsForLocalModulesToo) {
  const fs::path path = checkpoint_path("wrapped.pth.tar");
  spawn(2, [&](int rank) {
    const StateDict state = load(rank == 1 ? path : "", {.src_rank = 1});
    EXPECT_EQ(state.metadata(), load(path).metadata());
    EXPECT_EQ(state.at("mean").placement(), Placement("cpu", 1));
    nn::Sequential model = small_model();
    model.load_state_dict(state.nested("state_dict.module"));
    expect_same_tensors(model.state_dict(), load(checkpoint_path("model.safetensors")));
    expect_same_tensors(gathered(load(checkpoint_path("layouts.pth"), {.src_rank = 0})),
                        load(checkpoint_path("layouts.pth")));
  });
}

TEST(GlobalCheckpoint, AllRanksGetTheErrorAndCanGoOn) {
  const TemporaryFolder folder;
  spawn(3, [&](int rank) {
    EXPECT_ERROR(load(rank == 0 ? folder / "absent" : "", {.src_rank = 0}), CheckpointError, "absent\": No such file");
    EXPECT_ERROR(load("", {.src_rank = 3}), ValueError, "there is no rank 3");
    EXPECT_ERROR(load("", {.src_rank = rank}), ValueError, "name different ranks");
    const Tensor spread = distribute(arange(5), Placement::all(), sbp::split(0));
    EXPECT_ERROR(save({{"a", spread}}, folder / "absent/a.pt"), CheckpointError, "there is no folder");
    EXPECT_ERROR(save({{"__metadata__", spread}}, folder / "a"), CheckpointError, "reserves the name");
    EXPECT_ERROR(save({{rank == 2 ? "b" : "a", spread}}, folder / "a"), ValueError, "different global tensors");
    EXPECT_ERROR(save({{"a", spread}, {"b", rank == 1 ? Tensor() : ones({1})}}, folder / "a"), CheckpointError,
                 "undefined");
    save({{"a", spread}, {"rank", tensor(rank)}}, folder / "a");
    expect_same_tensors(load(folder / "a"), {{"a", arange(5)}, {"rank", tensor(0)}});
  });
  EXPECT_THAT(folder.names(), ::testing::ElementsAre("a"));
}

TEST(GlobalCheckpoint, SavingHoldsOneWholeTensorAtATime) {
  const TemporaryFolder folder;
  spawn(2, [&](int rank) {
    StateDict state;
    for (int index = 0; index < 10; ++index) {
      state[std::to_string(index)] = distribute(ones({100'000}), Placement::all(), sbp::split(0));
    }
    distributed::barrier();
    if (rank == 0) reset_peak_memory_stats();
    const size_t before = memory_stats().allocated_bytes;
    save(state, folder / "a.pth");
    EXPECT_LT(memory_stats().peak_allocated_bytes - before, 2 * 400'000);
    distributed::barrier();
  });
}

// Trains on random batches from step `first` to 4, and saves before step 2 and at the end.
void train(int world, int first, const TemporaryFolder& folder, const std::string& result) {
  spawn(world, [&](int /*rank*/) {
    manual_seed(first);
    const Placement all = Placement::all();
    nn::Linear model(4, 3);
    model.to_global(all, sbp::split(0));
    optim::SGD sgd(model.parameters(), {.lr = 0.01, .momentum = 0.9});
    if (first > 0) {
      const StateDict saved = load(folder / "half.pth", {.src_rank = 0});
      model.load_state_dict(saved.nested("model"));
      sgd.load_state_dict(saved.nested("optimizer"));
      set_rng_state(saved.at("rng"));
    }
    for (int step = first;; ++step) {
      StateDict state = {{"rng", get_rng_state()}};
      state.nest("model", model.state_dict());
      state.nest("optimizer", sgd.state_dict());
      if (step == 2 && first == 0) save(state, folder / "half.pth");
      if (step == 4) return save(state, folder / result);
      sgd.zero_grad();
      sum(square(model(randn({5, 4}, {.placement = all, .sbp = sbp::broadcast})))).backward();
      sgd.step();
    }
  });
}

TEST(GlobalCheckpoint, ARunResumesOnAnyWorldSize) {
  const TemporaryFolder folder;
  train(2, 0, folder, "whole");
  train(2, 2, folder, "same");
  train(3, 2, folder, "other");
  const StateDict expected = load(folder / "whole");
  expect_same_tensors(load(folder / "same"), expected);
  for (const auto& [name, tensor] : load(folder / "other")) {
    EXPECT_THAT(values(tensor), near(values(expected.at(name)), 1e-5)) << name;
  }
}

}  // namespace
}  // namespace oneflow::testing
