#pragma once

#include "oneflow/api/nn/module.h"
#include "oneflow/functional/activation.h"
#include "oneflow/functional/loss.h"
#include "oneflow/functional/unary.h"

// Activation functions as modules, for Sequential.

namespace oneflow::nn {

template <Tensor (*kFunction)(const Tensor&)>
struct Activation : Module {
  Tensor forward(const Tensor& x) override { return kFunction(x); }
};

using ReLU = Activation<relu>;
using ReLU6 = Activation<relu6>;
using Sigmoid = Activation<sigmoid>;
using Tanh = Activation<tanh>;
using SiLU = Activation<silu>;
using Mish = Activation<mish>;
using Hardsigmoid = Activation<hardsigmoid>;
using Hardswish = Activation<hardswish>;

/// An activation with one more argument.
template <class Argument, Tensor (*kFunction)(const Tensor&, Argument)>
class ActivationWith : public Module {
 public:
  explicit ActivationWith(Argument argument) : argument_(argument) {}
  Tensor forward(const Tensor& x) override { return kFunction(x, argument_); }

 private:
  Argument argument_;
};

struct GELU : ActivationWith<GeluApproximation, gelu> {
  explicit GELU(GeluApproximation approximate = GeluApproximation::none) : ActivationWith(approximate) {}
};

struct LeakyReLU : ActivationWith<double, leaky_relu> {
  explicit LeakyReLU(double negative_slope = 0.01) : ActivationWith(negative_slope) {}
};

struct ELU : ActivationWith<double, elu> {
  explicit ELU(double alpha = 1) : ActivationWith(alpha) {}
};

struct Softplus : ActivationWith<double, softplus> {
  explicit Softplus(double beta = 1) : ActivationWith(beta) {}
};

// These take the dim.
using Softmax = ActivationWith<int64_t, softmax>;
using LogSoftmax = ActivationWith<int64_t, log_softmax>;

}  // namespace oneflow::nn
