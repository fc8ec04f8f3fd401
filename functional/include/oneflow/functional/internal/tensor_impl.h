#pragma once

#include <cstdint>
#include <utility>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/local_tensor.h"
#include "oneflow/functional/internal/node.h"
#include "oneflow/functional/tensor.h"

namespace oneflow::detail {

/// What a Tensor is a handle to: data, and its place in the graph.
struct TensorImpl final : RefCounted, Pooled {
  TensorImpl() = default;
  explicit TensorImpl(LocalTensor data) : local(std::move(data)) {}

  LocalTensor local;

  /// Where its gradient goes; null if it needs none. Read it through current_node(), since a view's can be stale.
  Ref<Node> node;
  uint32_t output = 0;
  /// Holds grad(). A leaf that requires grad has it as its node.
  Ref<GradSink> sink;

  /// For a view, the tensor that owns the data.
  Tensor base;
  /// An owner counts the changes of its node and of its data. A view remembers the counts that it has seen.
  uint32_t node_epoch = 0;
  uint32_t data_epoch = 0;
  /// A view made under NoGrad, which does not follow its base's history.
  bool is_untracked_view = false;
};

struct TensorAccess {
  static TensorImpl* find(const Tensor& tensor) { return tensor.impl_.get(); }

  static Tensor adopt(TensorImpl* impl) {
    Tensor tensor;
    tensor.impl_ = Ref<TensorImpl>::adopt(impl);
    return tensor;
  }
};

/// Throws ValueError for an undefined tensor.
inline TensorImpl& impl_of(const Tensor& tensor) {
  TensorImpl* impl = TensorAccess::find(tensor);
  require<ValueError>(impl != nullptr, "the tensor is undefined");
  return *impl;
}

/// The logical shape and dtype: what checks and shape inference go by.
inline const Meta& meta_of(const Tensor& tensor) { return impl_of(tensor).local; }

/// The data that this rank holds: what kernels work on.
inline const LocalTensor& local_of(const Tensor& tensor) { return impl_of(tensor).local; }

/// A leaf over `local`.
inline Tensor make_tensor(LocalTensor local) { return TensorAccess::adopt(new TensorImpl(std::move(local))); }

}  // namespace oneflow::detail
