#include <sstream>

#include "examples/models/gpt2_layouts.h"
#include "examples/models/gpt2_weights.h"
#include "models/support.h"
#include "support/environment.h"

namespace oneflow::testing {
namespace {

using gpt2::Layout;
constexpr int kRanks = 4;
constexpr int kSteps = 20;

gpt2::Model tiny_gpt2() { return gpt2::load(data_path("models/gpt2.safetensors"), 4); }

TEST(Gpt2, GivesTheLogitsGradientAndTokensOfTransformers) {
  gpt2::Model model = tiny_gpt2();
  model.eval();
  const Tensor ids = answer("gpt2.ids");
  EXPECT_THAT(values(model(ids)), near(values(answer("gpt2.logits")), 1e-5));
  model.loss(ids).backward();
  EXPECT_THAT(values(model.wte.weight.grad()), near(values(answer("gpt2.embedding_grad")), 1e-5));
  EXPECT_EQ(values(model.generate(ids, 15)), values(answer("gpt2.generated")));
  EXPECT_ERROR(model.generate(ids, 17), ValueError, "25 tokens do not fit a context of 24");
}

TEST(Gpt2, TheCacheTakesSeveralTokensAtATime) {
  gpt2::Model model = tiny_gpt2();
  model.eval();
  const NoGrad no_grad;
  gpt2::Cache cache = {.capacity = 9};
  for (const Tensor& piece : split(answer("gpt2.ids"), {4, 1, 4}, 1)) {
    const Tensor logits = model.next_logits(piece, cache);
    EXPECT_THAT(values(logits), near(values(answer("gpt2.logits").select(1, cache.length - 1)), 1e-5));
  }
}

/// A model with dropout on, and its optimiser: on one device, or in a layout.
struct Training {
  gpt2::Model model = tiny_gpt2();
  SbpList input_sbp;
  optim::AdamW optimizer;

  explicit Training(std::optional<Layout> layout)
      : input_sbp(layout ? gpt2::spread(model, *layout) : SbpList()), optimizer(model.parameters(), {.lr = 1e-2}) {
    manual_seed(5);
  }

  Tensor spread(const Tensor& ids) const {
    return input_sbp.empty() ? ids : distribute(ids, model.wte.weight.placement(), input_sbp);
  }

  /// Five rows, which the ranks cannot share evenly.
  Values losses(int first, int last) {
    Values found;
    for (int step = first; step < last; ++step) {
      optimizer.zero_grad();
      const Tensor loss = model.loss(spread(((pattern({5, 12}, step % 3) + 1) * 18).to(int64)));
      loss.backward();
      optimizer.step();
      found.push_back(loss.detach().full_tensor().item<double>());
    }
    return found;
  }
};

class Gpt2Layouts : public ::testing::TestWithParam<Layout> {};

INSTANTIATE_TEST_SUITE_P(, Gpt2Layouts,
                         ::testing::Values(Layout::data, Layout::tensor, Layout::grid, Layout::pipeline));

TEST_P(Gpt2Layouts, FollowsTheLossesOfOneDevice) {
  const Values expected = Training(std::nullopt).losses(0, kSteps);
  EXPECT_LT(expected.back(), expected.front() - 0.5);
  spawn(kRanks, [&](int) { EXPECT_THAT(Training(GetParam()).losses(0, kSteps), near(expected, 2e-5)); });
}

TEST_P(Gpt2Layouts, GeneratesTheSameTokens) {
  spawn(kRanks, [&](int) {
    Training training(GetParam());
    training.model.eval();
    const Tensor ids = training.model.generate(training.spread(answer("gpt2.ids")), 15);
    EXPECT_EQ(values(ids.full_tensor()), values(answer("gpt2.generated")));
  });
}

TEST_P(Gpt2Layouts, ACheckpointResumesInTheNextLayout) {
  const Values all = Training(std::nullopt).losses(0, 6);
  const TemporaryFolder folder;
  spawn(kRanks, [&](int) {
    Training training(GetParam());
    training.losses(0, 3);
    StateDict state;
    state.nest("model", training.model.state_dict());
    state.nest("optimizer", training.optimizer.state_dict());
    state["rng"] = get_rng_state();
    save(state, folder / "checkpoint.safetensors");
  });
  spawn(kRanks, [&](int) {
    Training training(static_cast<Layout>((static_cast<int>(GetParam()) + 1) % 4));
    const StateDict state = load(folder / "checkpoint.safetensors");
    training.model.load_state_dict(state.nested("model"));
    training.optimizer.load_state_dict(state.nested("optimizer"));
    set_rng_state(state.at("rng"));
    EXPECT_THAT(training.losses(3, 6), near({all.begin() + 3, all.end()}, 2e-5));
  });
}

TEST(Gpt2, OptimiserStateIsSplitWithItsParameter) {
  spawn(kRanks, [](int) {
    Training training(Layout::tensor);
    training.losses(0, 1);
    const StateDict state = training.optimizer.state_dict();
    int split = 0;
    for (size_t i = 0; i < training.optimizer.parameters().size(); ++i) {
      const Tensor& parameter = training.optimizer.parameters()[i];
      const Tensor& moment = state.at("state." + std::to_string(i) + ".exp_avg_sq");
      EXPECT_EQ(moment.sbp(), parameter.sbp());
      split += moment.to_local().numel() * kRanks == parameter.numel() ? 1 : 0;
    }
    EXPECT_EQ(split, 2 * 10);
  });
}

/// What rank 0 logs while it sets the model up, and then perhaps runs it.
std::vector<std::string> tensor_parallel_log(bool runs) {
  const ScopedVariable variable("ONEFLOW_DEBUG_MODE", "1");
  ::testing::internal::CaptureStderr();
  spawn(kRanks, [&](int) {
    Training training(Layout::tensor);
    const Tensor ids = training.spread(answer("gpt2.ids"));
    if (runs) training.model(ids);
  });
  std::vector<std::string> lines;
  std::istringstream log(::testing::internal::GetCapturedStderr());
  for (std::string line; std::getline(log, line);) {
    if (const size_t at = line.find("rank 0: "); at != std::string::npos) lines.push_back(line.substr(at));
  }
  return lines;
}

TEST(Gpt2, TheTensorParallelForwardPassBoxesOnlyTwoAllReducesPerBlock) {
  std::vector<std::string> expected = tensor_parallel_log(false);
  expected.insert(
      expected.end(), 2 * 2,
      "rank 0: to_global boxes float32 (2, 9, 16) from P on cpu[0, 1, 2, 3] to B on cpu[0, 1, 2, 3]: all_reduce");
  EXPECT_EQ(tensor_parallel_log(true), expected);
}

}  // namespace
}  // namespace oneflow::testing
