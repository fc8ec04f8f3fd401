// The checks of each row on global tensors. The dispatcher takes a signature that the inputs already match, so giving
// the inputs every combination of SBPs runs every signature, and the boxing that leads to one.

#include <algorithm>
#include <random>

#include "functional/ops/compare.h"
#include "functional/ops/harness.h"
#include "oneflow/api/distributed/ranks.h"
#include "oneflow/functional/autograd.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/global.h"

namespace oneflow::op_tests {
namespace {

/// The SBPs of each input.
using Spread = std::vector<SbpList>;

std::vector<Sbp> possible_sbps(const Tensor& x) {
  std::vector<Sbp> sbps = {sbp::broadcast};
  if (x.dtype() != bool_) sbps.push_back(sbp::partial_sum);
  for (int dim = 0; dim < x.dim(); ++dim) sbps.push_back(sbp::split(dim));
  return sbps;
}

SbpList random_sbps(const Tensor& x, const Placement& placement, std::minstd_rand& random) {
  const std::vector<Sbp> possible = possible_sbps(x);
  SbpList sbps;
  while (sbps.size() < placement.grid().size()) sbps.push_back(possible[random() % possible.size()]);
  return sbps;
}

/// For one axis. Past three inputs there are too many, and those of one shape, which play alike, vary together.
std::vector<Spread> every_spread(Inputs inputs) {
  std::vector<Spread> spreads = {{}};
  for (size_t input = 0; input < inputs.size(); ++input) {
    size_t model = inputs.size() > 3 ? 0 : input;
    while (inputs[model].shape() != inputs[input].shape()) ++model;
    std::vector<Spread> longer;
    for (const Spread& spread : spreads) {
      for (const Sbp sbp : model < input ? std::vector{spread[model][0]} : possible_sbps(inputs[input])) {
        longer.emplace_back(spread).emplace_back(sbp);
      }
    }
    spreads = std::move(longer);
  }
  return spreads;
}

bool has_partial_sum(const SbpList& sbps) { return std::ranges::count(sbps, sbp::partial_sum) > 0; }

/// A copy of the broadcast `whole`. The parts of a sum differ in size and sign, so that a false claim of linearity
/// shows, if the dtype has the digits to keep their sum exact.
Tensor spread_out(const Tensor& whole, const SbpList& sbps) {
  Tensor x = whole.clone().to_global(sbps);
  const Placement placement = x.placement();
  int64_t index = placement.index_of(distributed::get_rank());
  if (index < 0 || (is_floating_point(x.dtype()) && x.dtype() != float64)) return x;
  for (int axis = sbps.size() - 1; axis >= 0; index /= placement.grid()[axis--]) {
    const int64_t parts = placement.grid()[axis];
    if (sbps[axis].is_partial_sum()) x.to_local().add_(index % parts == 0 ? 3 * (1 - parts) : 3);
  }
  return x;
}

/// One case on one rank: its local result, and its inputs on every rank of a placement.
class Trial {
 public:
  Trial(const Op& op, const Case& reference, const Placement& placement)
      : op_(op), source_(reference.source), inputs_(reference.make_inputs()), placement_(placement) {
    for (const Tensor& input : inputs_) wholes_.push_back(everywhere(input));
    expected_ = run(op, reference.make_inputs());
    if (expected_.outputs[0].requires_grad()) seed_ = everywhere(seed_for(expected_.outputs[0]));
  }

  Inputs inputs() const { return inputs_; }

  Spread random_spread() {
    Spread spread;
    for (const Tensor& input : inputs_) spread.push_back(random_sbps(input, placement_, random_));
    return spread;
  }

  /// The incoming gradient is spread as the output is, which runs the gradient's own signatures, and then at random.
  void check(const Spread& spread) {
    check(op_, spread, true);
    if (seed_.defined()) check(op_, spread, false);
  }

  void check_in_place(const Spread& spread) {
    Op written = op_;
    written.call = [&](Inputs x) {
      Tensors operands = x;
      operands[0] = x[0].clone();
      const SbpList before = operands[0].sbp();
      op_.in_place(operands);
      EXPECT_EQ(operands[0].sbp(), before);
      return Outputs(operands[0]);
    };
    const Tensor& result = expected_.outputs[0];
    if (result.shape() == inputs_[0].shape() && result.dtype() == inputs_[0].dtype()) check(written, spread, false);
  }

 private:
  Tensor everywhere(const Tensor& x) const {
    return distribute(x.detach(), placement_, SbpList::filled(placement_.grid().size(), sbp::broadcast));
  }

  Tensor as_local(const Tensor& x) const {
    if (!x.defined()) return x;
    EXPECT_EQ(x.placement(), placement_);
    const NoGrad no_grad;
    return x.full_tensor();
  }

  void check(const Op& op, const Spread& spread, bool seed_follows_output) {
    std::string trace = source_ + " as";
    Tensors inputs;
    for (size_t i = 0; i < spread.size(); ++i) {
      inputs.push_back(spread_out(wholes_[i], spread[i]).requires_grad_(inputs_[i].requires_grad()));
      trace += " " + to_string(spread[i]);
    }
    Result result{op.call(inputs), {}};
    const Tensor output = result.outputs[0];
    if (seed_.defined()) {
      const SbpList sbps = seed_follows_output ? output.sbp() : random_sbps(seed_, placement_, random_);
      trace += ", backward from " + to_string(sbps);
      output.backward(spread_out(seed_, sbps));
    }
    SCOPED_TRACE(trace);
    for (size_t i = 0; i < inputs.size(); ++i) {
      EXPECT_EQ(inputs[i].sbp(), spread[i]);
      const Tensor grad = inputs[i].grad();
      EXPECT_TRUE(!grad.defined() || grad.sbp() == spread[i]) << "gradient " << i;
      result.grads.push_back(as_local(grad));
    }
    const bool adds_parts = has_partial_sum(output.sbp()) && op.accuracy == Accuracy::elementwise;
    for (Tensor& each : result.outputs) each = as_local(each);
    expect_result({.name = op.name, .call = {}, .accuracy = adds_parts ? Accuracy::accumulated : op.accuracy}, inputs_,
                  result, expected_);
  }

  const Op& op_;
  std::string source_;
  Tensors inputs_;
  Placement placement_;
  Tensors wholes_;
  Result expected_;
  Tensor seed_;
  std::minstd_rand random_{static_cast<uint32_t>(std::stoi(source_.substr(source_.rfind(':') + 1)))};
};

// Three ranks cut most sizes unevenly, and leave some shards empty.
OP_CHECK(Signatures, has(op, Kind::smooth) || has(op, Kind::typed)) {
  spawn(3, [&](int) {
    const Placement placement("cpu", {2, 0, 1});
    const bool has_floats = has(op, Kind::smooth);
    for (const Case& reference : cases_of(op, {Kind::smooth, Kind::edge, Kind::typed})) {
      Trial trial(op, reference, placement);
      const bool is_thorough = reference.kind == Kind::smooth || !has_floats;
      for (const Spread& spread : is_thorough ? every_spread(trial.inputs()) : std::vector(1, trial.random_spread())) {
        trial.check(spread);
        if (op.in_place) trial.check_in_place(spread);
      }
    }
  });
}

// Rank 1 is outside the placement.
OP_CHECK(Grids, has(op, Kind::smooth)) {
  constexpr int kSpreads = 4;
  spawn(5, [&](int) {
    for (const Case& reference : cases_of(op, {Kind::smooth})) {
      Trial trial(op, reference, Placement("cpu", {{0, 4}, {3, 2}}));
      for (int round = 0; round < kSpreads; ++round) {
        const Spread spread = trial.random_spread();
        trial.check(spread);
        if (op.in_place) trial.check_in_place(spread);
      }
    }
  });
}

}  // namespace
}  // namespace oneflow::op_tests
