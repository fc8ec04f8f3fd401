#pragma once

#include <string_view>
#include <utility>

#include "dispatch/dispatch.h"
#include "oneflow/functional/creation.h"

namespace oneflow::detail {

/// A functor without inputs. `fill(kernels, out)` writes its output, which is laid out as `meta`.
template <class Fill>
struct Create final : Functor {
  std::string_view label;
  const Meta& meta;
  const Fill& fill;

  Create(std::string_view name, const Meta& layout, const Fill& filler) : label(name), meta(layout), fill(filler) {}
  std::string_view name() const override { return label; }
  void infer(Metas /*in*/, Results out) const override { out[0] = meta; }
  void launch(const Kernels& kernels, Locals /*in*/, Outputs out) const override { fill(kernels, out[0]); }
};

/// The row-major layout that `options` ask for. Errors carry `name`.
inline Meta new_meta(std::string_view name, const Shape& shape, const TensorOptions& options,
                     DType fallback = float32) {
  return in_context(name, [&] { return Meta::contiguous(shape, options.dtype.value_or(fallback)); });
}

template <class Fill>
Tensor create(std::string_view name, const Meta& meta, const TensorOptions& options, const Fill& fill) {
  Tensor tensor = call(Create(name, meta, fill), {}, options.device.value_or(Device()));
  if (options.requires_grad) in_context(name, [&] { tensor.requires_grad_(); });
  return tensor;
}

/// `options`, with the dtype and device of `model` where they name none.
inline TensorOptions options_like(const Tensor& model, const TensorOptions& options) {
  return {options.dtype.value_or(model.dtype()), options.device.value_or(model.device()), options.requires_grad};
}

}  // namespace oneflow::detail
