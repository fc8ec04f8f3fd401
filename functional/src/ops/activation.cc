#include "oneflow/functional/activation.h"

#include "dispatch/dispatch.h"
#include "ops/autocast.h"
#include "ops/binary_functor.h"
#include "ops/dtypes.h"

namespace oneflow {

using namespace detail;

namespace {

/// From dy and x, in one pass.
struct ActivationGrad final : Functor {
  ActivationOp op;
  double parameter;

  ActivationGrad(ActivationOp kind, double number) : op(kind), parameter(number) {}
  std::string_view name() const override { return "activation_grad"; }

  void infer(Metas in, Results out) const override { out[0] = elementwise_result({&in[1], &in[0]}, in[1].dtype); }
  void sbp(SbpRules& rules) const override {
    rules.elementwise();
    rules.linear_in({0});
  }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    kernels.activation.gradient(op, parameter, in[0], in[1], out[0]);
  }
};

struct Activation final : Functor {
  std::string_view label;
  ActivationOp op;
  double parameter;

  Activation(std::string_view name, ActivationOp kind, double number = 0) : label(name), op(kind), parameter(number) {}
  std::string_view name() const override { return label; }

  void infer(Metas in, Results out) const override {
    require_floating(in[0].dtype);
    out[0] = Meta::like(in[0], in[0].dtype);
  }
  void sbp(SbpRules& rules) const override { rules.elementwise(); }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    kernels.activation.apply(op, parameter, in[0], out[0]);
  }
  void save(Saver& saver) const override { saver.input(0); }
  void backward(Grads& grads, const Tensor& dy) const override {
    grads[0] = call(ActivationGrad(op, parameter), {&dy, &grads.input(0)});
  }
};

}  // namespace

Tensor gelu(const Tensor& x, GeluApproximation approximate) {
  return call(Activation("gelu", approximate == GeluApproximation::tanh ? ActivationOp::gelu_tanh : ActivationOp::gelu),
              {&x});
}
Tensor silu(const Tensor& x) { return call(Activation("silu", ActivationOp::silu), {&x}); }
Tensor mish(const Tensor& x) { return call(Activation("mish", ActivationOp::mish), {&x}); }
Tensor relu6(const Tensor& x) { return call(Activation("relu6", ActivationOp::relu6), {&x}); }
Tensor hardsigmoid(const Tensor& x) { return call(Activation("hardsigmoid", ActivationOp::hardsigmoid), {&x}); }
Tensor hardswish(const Tensor& x) { return call(Activation("hardswish", ActivationOp::hardswish), {&x}); }
Tensor leaky_relu(const Tensor& x, double negative_slope) {
  return call(Activation("leaky_relu", ActivationOp::leaky_relu, negative_slope), {&x});
}
Tensor elu(const Tensor& x, double alpha) { return call(Activation("elu", ActivationOp::elu, alpha), {&x}); }

Tensor softplus(const Tensor& x, double beta) {
  require<ValueError>(beta != 0, "softplus: beta cannot be 0");
  const Tensor wide = autocast_up(x);
  return call(Activation("softplus", ActivationOp::softplus, beta), {&wide});
}

}  // namespace oneflow
