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

/// The layout that `options` ask for; without a placement for a local tensor. Throws PlacementError.
Layout layout_asked(std::string_view name, const TensorOptions& options);

/// Options for a first form of the tensor that `options` ask for, which `finish` completes. It needs no gradient and is
/// no partial sum, so it may be cast. If `whole`, it is not split either.
TensorOptions draft_options(std::string_view name, const TensorOptions& options, bool whole = false);

/// Gives `draft` the SBP and the requires_grad of `options`, for which no rank needs another's data.
Tensor finish(std::string_view name, const Tensor& draft, const TensorOptions& options);

Tensor create_global(const Functor& functor, const Meta& meta, const TensorOptions& options);

/// Where in a row-major tensor of `shape` the elements lie that `create` has this rank fill.
ShardPosition position_of_shard(const Shape& shape, const TensorOptions& options);

template <class Fill>
Tensor create(std::string_view name, const Meta& meta, const TensorOptions& options, const Fill& fill) {
  if (options.placement.defined() || !options.sbp.empty())
    return create_global(Create(name, meta, fill), meta, options);
  Tensor tensor = call(Create(name, meta, fill), {}, options.device.value_or(Device()));
  if (options.requires_grad) in_context(name, [&] { tensor.requires_grad_(); });
  return tensor;
}

/// A tensor laid out as `meta` that holds `value`, or is uninitialised.
Tensor filled(std::string_view name, const Meta& meta, const TensorOptions& options, std::optional<Scalar> value);

/// `options`, with the dtype and the device or layout of `model` where they name none.
TensorOptions options_like(const Tensor& model, const TensorOptions& options);

/// For an operand of an op on `model`, which is on its device, or whole on each of its ranks.
inline TensorOptions options_beside(const Tensor& model, DType dtype) {
  if (model.is_global()) return {.dtype = dtype, .placement = model.placement()};
  return {.dtype = dtype, .device = model.device()};
}

}  // namespace oneflow::detail
