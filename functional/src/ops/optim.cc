#include "oneflow/functional/internal/optim.h"

#include "dispatch/dispatch.h"
#include "oneflow/functional/creation.h"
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

}  // namespace

void sgd_step(std::span<const Tensor> parameters, std::span<Tensor> velocities, const SgdRule& rule) {
  Sgd functor(rule);
  PoolVector<Tensor> grads(parameters.size());
  PoolVector<Tensor> updated(parameters.size());
  PoolVector<const Tensor*> inputs;
  inputs.reserve(Sgd::kPerParameter * parameters.size());
  for (size_t position = 0; position < parameters.size(); ++position) {
    const Tensor& parameter = parameters[position];
    const Tensor& velocity = velocities[position];
    grads[position] = parameter.grad();
    if (!grads[position].defined()) continue;
    if (rule.momentum != 0) {
      // The velocity follows a parameter that its module has since cast or moved.
      updated[position] =
          velocity.defined() ? velocity.to(parameter.device()).to(parameter.dtype()) : empty_like(parameter);
    }
    inputs.insert(inputs.end(), {&parameter, &grads[position], if_defined(updated[position])});
    functor.is_first_step.push_back(!velocity.defined());
  }
  dispatch(functor, nullptr, inputs, {});
  for (size_t position = 0; position < parameters.size(); ++position) {
    if (updated[position].defined()) velocities[position] = std::move(updated[position]);
  }
}

}  // namespace oneflow::detail
