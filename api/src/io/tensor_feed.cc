#include "io/tensor_feed.h"

#include <algorithm>
#include <numeric>

namespace oneflow::detail {
namespace {

const Tensor& tensor_at(const StateDict& state, size_t position) {
  return state.begin()[static_cast<std::ptrdiff_t>(position)].second;
}

}  // namespace

TensorFeed::TensorFeed(const StateDict& state, int writer) : state_(state), writer_(writer), order_(state.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](size_t position) {
    return std::pair(-static_cast<int>(itemsize(tensor_at(state, position).dtype())), position);
  });
}

Tensor TensorFeed::next() {
  Tensor tensor = tensor_at(state_, order_[done_++]).detach();
  if (!tensor.is_global()) return tensor;
  const Placement from = tensor.placement();
  const DeviceType device = from.contains(writer_) ? from.device_type() : DeviceType::cpu;
  return tensor.to_global(Placement(device, writer_), sbp::broadcast).to_local();
}

Tensor TensorFeed::take(size_t position) {
  while (order_[done_] != position) next();
  return next().to(Device()).contiguous();
}

void TensorFeed::finish() {
  while (done_ < order_.size()) next();
}

}  // namespace oneflow::detail
