#include "io/tensor_feed.h"

#include <algorithm>
#include <numeric>

namespace oneflow::detail {
namespace {

const Tensor& tensor_at(const StateDict& state, size_t position) {
  return state.begin()[static_cast<std::ptrdiff_t>(position)].second;
}

}  // namespace

TensorFeed::TensorFeed(const StateDict& state) : state_(state), order_(state.size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(order_, {}, [&](size_t position) {
    return std::pair(-static_cast<int>(itemsize(tensor_at(state, position).dtype())), position);
  });
}

Tensor TensorFeed::take(size_t position) { return tensor_at(state_, position).detach().to(Device()).contiguous(); }

}  // namespace oneflow::detail
