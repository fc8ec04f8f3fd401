#include "autograd/grad_sink.h"

#include "oneflow/functional/autograd.h"

namespace oneflow::detail {

GradSink::GradSink(const LocalTensor& owner) : Node(1) {
  reset(owner);
  set_sequence(UINT64_MAX);  // It runs as soon as it is ready, so that its hooks can overlap with the rest of backward.
}

void GradSink::backward(std::span<Tensor> output_grads, std::span<Tensor> /*input_grads*/) {
  if (frozen_) return;
  accumulate(std::move(output_grads[0]));
  ready_hooks.for_each([this](const auto& hook) { hook(grad()); });
}

void GradSink::accumulate(Tensor gradient) {
  const std::lock_guard lock(mutex_);
  require_fits(gradient);
  if (grad_.defined()) {
    grad_.add_(gradient);
  } else if (buffer_.defined()) {
    grad_ = buffer_.copy_(gradient);
  } else if (is_exclusive(gradient) && meta_of(gradient).has_layout_of(layout_)) {
    grad_ = std::move(gradient);
  } else {
    grad_ = make_tensor(LocalTensor::empty(layout_, device_)).copy_(gradient);
  }
}

Tensor GradSink::grad() {
  const std::lock_guard lock(mutex_);
  // A handle of its own, so that nothing done to it can give the gradient a history or another shape.
  return grad_.defined() ? grad_.detach() : Tensor();
}

void GradSink::set_grad(const Tensor& gradient) {
  const std::lock_guard lock(mutex_);
  if (!gradient.defined()) {
    grad_ = {};
    return;
  }
  require_fits(gradient);
  const NoGrad no_grad;
  if (buffer_.defined()) {
    grad_ = buffer_.copy_(gradient);
  } else {
    // The next backward adds to it in place, which an expanded view would refuse.
    grad_ = meta_of(gradient).may_overlap_itself() ? gradient.clone() : gradient.detach();
  }
}

void GradSink::set_buffer(const Tensor& buffer) {
  const std::lock_guard lock(mutex_);
  if (!buffer.defined()) {
    buffer_ = {};
    return;
  }
  require_fits(buffer);
  require<InplaceError>(!meta_of(buffer).may_overlap_itself(), "a gradient buffer cannot be an expanded view");
  const Tensor memory = buffer.detach();
  if (grad_.defined()) grad_ = memory.copy_(grad_);
  buffer_ = memory;
}

void GradSink::reset(const LocalTensor& owner) {
  const std::lock_guard lock(mutex_);
  layout_ = Meta::like(owner, owner.dtype);
  device_ = owner.device();
  grad_ = {};
  buffer_ = {};
}

void GradSink::require_fits(const Tensor& gradient) const {
  const Meta& meta = meta_of(gradient);
  require<ShapeError>(meta.shape == layout_.shape, "a gradient of shape {} does not fit a tensor of shape {}",
                      meta.shape, layout_.shape);
  require<DTypeError>(meta.dtype == layout_.dtype, "a {} gradient does not fit a {} tensor", meta.dtype, layout_.dtype);
  require<DeviceError>(gradient.device() == device_, "a gradient on {} does not fit a tensor on {}", gradient.device(),
                       device_);
}

GradSink& sink_of(TensorImpl& impl) {
  if (!impl.sink) impl.sink = Ref<GradSink>::adopt(new GradSink(impl.local));
  return *impl.sink;
}

bool is_exclusive(const Tensor& gradient) {
  TensorImpl& impl = impl_of(gradient);
  if (!impl.has_one_owner() || impl.node) return false;
  impl.base = {};  // Nobody can tell any more that it was a view, and its base may be the data's only other owner.
  const Storage& storage = *impl.local.storage;
  return storage.has_one_owner() && !storage.is_wrapped() && impl.local.is_dense() &&
         static_cast<size_t>(impl.local.numel()) * itemsize(impl.local.dtype) == storage.bytes();
}

}  // namespace oneflow::detail
