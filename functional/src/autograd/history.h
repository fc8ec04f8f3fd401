#pragma once

#include "oneflow/functional/internal/tensor_impl.h"

// Which node a tensor's gradient goes to, as views are made and data is overwritten.
//
// A write through a view gives its base a new node: the old value with a window replaced. Every view of that base then
// gets a new node on its next use: a window on the new value.

namespace oneflow::detail {

/// The tensor that owns the data of a view; null for others, and once set_data has given the owner other data.
inline TensorImpl* base_of(const TensorImpl& impl) {
  TensorImpl* base = TensorAccess::find(impl.base);
  return base && base->data_epoch == impl.data_epoch ? base : nullptr;
}

void follow_base(TensorImpl& view);

/// Null if the tensor does not require grad.
inline const Ref<Node>& current_node(TensorImpl& impl) {
  if (impl.base.defined()) follow_base(impl);
  return impl.node;
}

inline Edge edge_to(TensorImpl& impl) {
  const Ref<Node>& node = current_node(impl);
  return {node, impl.output, impl.local.dtype, impl.local.device(), impl.meta().shape};
}

bool is_leaf_requiring_grad(const TensorImpl& impl);

/// Makes `view`, which shares the data of `source`, a view of the owner of that data.
void link_view(TensorImpl& view, const Tensor& source);

/// Comes before a recorded op overwrites `target`, and throws InplaceError if it may not.
void prepare_recorded_write(TensorImpl& target);

/// Records that output 0 of `node` has overwritten `target`.
void record_write(TensorImpl& target, const Ref<Node>& node);

}  // namespace oneflow::detail
