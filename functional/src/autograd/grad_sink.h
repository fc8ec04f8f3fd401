#pragma once

#include <mutex>

#include "oneflow/functional/internal/tensor_impl.h"

namespace oneflow::detail {

/// Accumulates a tensor's grad(), in that tensor's layout. Backward passes on several threads may share it.
class GradSink final : public Node {
 public:
  explicit GradSink(const TensorImpl& owner);

  std::string name() const override { return "the gradient of a leaf"; }
  void backward(std::span<Tensor> output_grads, std::span<Tensor> input_grads) override;

  void accumulate(Tensor gradient);
  Tensor grad();
  /// Undefined clears it.
  void set_grad(const Tensor& gradient);
  void set_buffer(const Tensor& buffer);
  /// Forgets the gradient and the buffer, and expects gradients for `owner` from now on.
  void reset(const TensorImpl& owner);
  /// A leaf that was frozen after the forward pass gets no gradient.
  void set_frozen(bool frozen) { frozen_ = frozen; }

  HookList<std::function<void(const Tensor&)>> ready_hooks;

 private:
  void require_fits(const Tensor& gradient) const;
  /// `gradient`, boxed if it is global and lacks the owner's SBP.
  Tensor with_own_sbp(Tensor gradient) const;

  std::mutex mutex_;
  Meta meta_;
  Device device_;
  Layout layout_;  ///< Without a placement for a local owner.
  Tensor grad_;
  Tensor buffer_;
  bool frozen_ = false;
};

/// The sink of `impl`, made on first use.
GradSink& sink_of(TensorImpl& impl);

/// Whether `gradient` is dense and nothing else can see its memory, so that it may be written or kept without a copy.
bool is_exclusive(const Tensor& gradient);

}  // namespace oneflow::detail
