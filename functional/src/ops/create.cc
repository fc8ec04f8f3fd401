#include "ops/create.h"

#include "dispatch/launch.h"
#include "global/relayout.h"
#include "ops/dtypes.h"

namespace oneflow::detail {

Layout layout_asked(std::string_view name, const TensorOptions& options) {
  const Placement& placement = options.placement;
  require<PlacementError>(placement.defined() || options.sbp.empty(), "{}: the SBP {} needs a placement", name,
                          options.sbp);
  require<PlacementError>(!placement.defined() || !options.device, "{}: give a device or a placement, not both", name);
  return options.sbp.empty() ? whole_on(placement) : Layout{placement, options.sbp};
}

TensorOptions draft_options(std::string_view name, const TensorOptions& options, bool whole) {
  const Layout layout = layout_asked(name, options);
  return {options.dtype, options.device, layout.placement, whole ? SbpList() : without_partial_sums(layout).sbp};
}

Tensor finish(std::string_view name, const Tensor& draft, const TensorOptions& options) {
  const Layout layout = layout_asked(name, options);
  return in_context(name, [&] {
    const Tensor spread = draft.sbp() == layout.sbp ? draft : relayout(name, draft, layout);
    return spread.requires_grad_(options.requires_grad);
  });
}

Tensor create_global(const Functor& functor, const Meta& meta, const TensorOptions& options) {
  const Layout layout = without_partial_sums(layout_asked(functor.name(), options));
  Tensor draft;
  in_context(functor.name(), [&] {
    draft = empty_global(meta, layout);
    const LocalTensor& shard = local_of(draft);
    if (shard.numel() > 0) launch_on(shard.device(), functor, {}, {&draft, 1});
  });
  return finish(functor.name(), draft, options);
}

ShardPosition position_of_shard(const Shape& shape, const TensorOptions& options) {
  if (options.sbp.empty()) return {};
  const Box box = shard_box(shape, {options.placement, options.sbp}, this_rank());
  return ShardPosition::of(shape, box.offset, box.shape);
}

Tensor filled(std::string_view name, const Meta& meta, const TensorOptions& options, std::optional<Scalar> value) {
  if (value) in_context(name, [&] { require_can_hold(meta.dtype, *value); });
  return create(name, meta, options, [&](const Kernels& kernels, const LocalTensor& out) {
    if (value) kernels.elementwise.copy({.scalar = *value}, out);
  });
}

TensorOptions options_like(const Tensor& model, const TensorOptions& options) {
  TensorOptions like = options;
  like.dtype = options.dtype.value_or(model.dtype());
  if (options.placement.defined()) return like;
  if (!model.is_global()) {
    like.device = options.device.value_or(model.device());
    return like;
  }
  const Layout& layout = layout_of(model);
  like.placement = options.device ? layout.placement.on(options.device->type()) : layout.placement;
  like.device.reset();
  if (options.sbp.empty()) like.sbp = like.dtype == bool_ ? without_partial_sums(layout).sbp : layout.sbp;
  return like;
}

}  // namespace oneflow::detail
