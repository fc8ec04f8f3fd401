#include "oneflow/functional/internal/optim.h"

#include "dispatch/dispatch.h"
#include "global/relayout.h"
#include "oneflow/functional/creation.h"
#include "oneflow/functional/global.h"
#include "ops/dtypes.h"

namespace oneflow::detail {
namespace {

/// Its inputs are a parameter, its gradient and its velocity, for each parameter in turn.
struct Sgd final : Functor {
  static constexpr size_t kPerParameter = 3;
  SgdParams params;
  PoolVector<bool> is_first_step;

  explicit Sgd(const SgdRule& rule)
      : params{rule.lr, rule.momentum, rule.dampening, rule.weight_decay, rule.nesterov} {}
  std::string_view name() const override { return "sgd"; }
  bool updates(size_t input) const override { return input % kPerParameter != 1; }

  void infer(Metas in, Results /*out*/) const override {
    for (size_t first = 0; first < in.size(); first += kPerParameter) {
      require_floating(in[first].dtype);
      const Meta* velocity = in.find(first + 2);
      if (!velocity) continue;
      require<ShapeError>(velocity->shape == in[first].shape, "a parameter has changed its shape from {} to {}",
                          velocity->shape, in[first].shape);
    }
  }

  void launch(const Kernels& kernels, Locals in, Outputs /*out*/) const override {
    PoolVector<SgdOperands> operands;
    operands.reserve(is_first_step.size());
    for (size_t first = 0; first < in.size(); first += kPerParameter) {
      operands.push_back({&in[first], &in[first + 1], in.find(first + 2), is_first_step[first / kPerParameter]});
    }
    kernels.optim.sgd(params, operands);
  }
};

/// The velocity of a parameter that its module may since have cast, moved or spread over ranks.
Tensor follow(const Tensor& velocity, const Tensor& parameter) {
  if (!parameter.is_global()) return velocity.full_tensor().to(parameter.device()).to(parameter.dtype());
  const auto& [placement, sbps] = layout_of(parameter);
  if (!velocity.is_global()) return distribute(velocity.to(parameter.dtype()), placement, sbps);
  return velocity.to(parameter.dtype()).to_global(placement, sbps);
}

// A gradient and a velocity have their parameter's layout and the step is linear in all three, so under any SBP it is
// the same step on the shards. One call can thus take parameters of many layouts.
Tensor shard_of(const Tensor& x) { return x.is_global() ? make_tensor(local_of(x)) : x; }

}  // namespace

void sgd_step(std::span<const Tensor> parameters, std::span<Tensor> velocities, const SgdRule& rule) {
  Sgd functor(rule);
  PoolVector<Tensor> updated(parameters.size());
  PoolVector<const Tensor*> inputs;
  inputs.reserve(Sgd::kPerParameter * parameters.size());
  PoolVector<Tensor> shards;
  shards.reserve(inputs.capacity());
  for (size_t position = 0; position < parameters.size(); ++position) {
    const Tensor& parameter = parameters[position];
    const Tensor& velocity = velocities[position];
    const Tensor grad = parameter.grad();
    if (!grad.defined()) continue;
    if (parameter.is_global()) in_context("sgd", [&] { require_write_lands(*impl_of(parameter).global); });
    if (rule.momentum != 0)
      updated[position] = velocity.defined() ? follow(velocity, parameter) : empty_like(parameter);
    if (parameter.is_global() && local_of(parameter).numel() == 0) continue;
    for (const Tensor* operand : std::array<const Tensor*, 3>{&parameter, &grad, &updated[position]}) {
      inputs.push_back(operand->defined() ? &shards.emplace_back(shard_of(*operand)) : nullptr);
    }
    functor.is_first_step.push_back(!velocity.defined());
  }
  dispatch(functor, nullptr, inputs, {});
  for (size_t position = 0; position < parameters.size(); ++position) {
    const Tensor& parameter = parameters[position];
    // A rank without a share must see the same versions as the others.
    if (parameter.is_global() && local_of(parameter).numel() == 0 && parameter.grad().defined()) {
      local_of(parameter).storage->bump_version();
    }
    if (updated[position].defined()) velocities[position] = std::move(updated[position]);
  }
}

}  // namespace oneflow::detail
