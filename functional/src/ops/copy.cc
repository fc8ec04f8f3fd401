#include "dispatch/dispatch.h"
#include "oneflow/functional/creation.h"
#include "ops/dtypes.h"

// Ops that move values unchanged but for a cast.

namespace oneflow {

using namespace detail;

namespace {

struct Convert final : Functor {
  std::string_view label;
  DType dtype;
  std::optional<MemoryFormat> format;  ///< The input's order of dims if none.

  Convert(std::string_view name, DType to, std::optional<MemoryFormat> layout = {})
      : label(name), dtype(to), format(layout) {}
  std::string_view name() const override { return label; }

  void infer(Metas in, Results out) const override {
    if (!format) {
      out[0] = Meta::like(in[0], dtype);
    } else {
      out[0] = (format == MemoryFormat::contiguous ? Meta::contiguous : Meta::channels_last)(in[0].shape, dtype);
    }
  }
  void sbp(SbpRules& rules) const override {
rules.elementwise();
rules.linear_in({0});
  }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    kernels.elementwise.copy({&in[0]}, out[0]);
  }
  void backward(Grads& grads, const Tensor& dy) const override { grads[0] = dy; }
};

/// Replaces input 0 by input 1, or by a number.
struct Overwrite final : Functor {
  std::optional<Scalar> number;

  explicit Overwrite(std::optional<Scalar> value = {}) : number(value) {}
  std::string_view name() const override { return number ? "fill" : "copy"; }
  bool takes_host_scalars() const override { return true; }

  void infer(Metas in, Results out) const override {
    if (number) require_can_hold(in[0].dtype, *number);
    out[0] = in[0];
  }
  void sbp(SbpRules& rules) const override {
rules.elementwise();
if (!number || number->to<double>() == 0) rules.linear_in({0, 1});
  }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    kernels.elementwise.copy({in.find(1), number.value_or(0)}, out[0]);
  }
  void backward(Grads& grads, const Tensor& dy) const override {
    if (grads.needed(0)) grads[0] = zeros_like(dy);
    grads[1] = dy;
  }
};

}  // namespace

Tensor Tensor::to(DType dtype) const { return dtype == this->dtype() ? *this : call(Convert("to", dtype), {this}); }

Tensor Tensor::to(Device device) const {
  if (device != this->device()) in_context("to", [&] { require_usable(device); });
  return *this;
}

Tensor Tensor::contiguous(MemoryFormat format) const {
  return is_contiguous(format) ? *this : call(Convert("contiguous", dtype(), format), {this});
}

Tensor Tensor::clone() const { return call(Convert("clone", dtype()), {this}); }

const Tensor& Tensor::copy_(const Tensor& source) const { return call_in_place(Overwrite(), {this, &source}, *this); }

const Tensor& Tensor::fill_(Scalar value) const { return call_in_place(Overwrite(value), {this, nullptr}, *this); }

}  // namespace oneflow
