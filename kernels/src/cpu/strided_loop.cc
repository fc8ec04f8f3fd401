#include "cpu/strided_loop.h"

#include <utility>

namespace oneflow::detail::cpu {

StridedLoop::StridedLoop(const Operand* operands, int count) : count_(count), numel_(operands[0].meta->numel()) {
  const Shape& shape = operands[0].meta->shape;
  const Shape order = operands[0].meta->memory_order();
  for (int position = shape.size() - 1; position >= 0; --position) {
    const int64_t dim = order[position];
    if (shape[dim] == 1) continue;
    bool follows = dims_ > 0;
    for (int operand = 0; operand < count; ++operand) {
      const Meta& meta = *operands[operand].meta;
      const int64_t own_dim = dim - (shape.size() - meta.dim());
      const int64_t stride = own_dim >= 0 && meta.shape[own_dim] != 1 ? meta.strides[own_dim] : 0;
      if (dims_ == 0) steps_[operand] = stride;
      strides_[dims_][operand] = stride * static_cast<int64_t>(itemsize(meta.dtype));
      follows = follows && strides_[dims_][operand] == strides_[dims_ - 1][operand] * sizes_[dims_ - 1];
    }
    if (follows) {
      sizes_[dims_ - 1] *= shape[dim];
    } else {
      sizes_[dims_++] = shape[dim];
    }
  }
  for (int operand = 0; operand < count; ++operand) first_[operand] = operands[operand].data;
  if (numel_ >= kTile * kTile) tile_if_transposing();
}

// An input that is dense across the rows would use one element of each cache line it loads. Its dense dim becomes the
// second, and square tiles of the first two use the whole lines.
void StridedLoop::tile_if_transposing() {
  for (int operand = 1; operand < count_; ++operand) {
    if (steps_[operand] <= 1) continue;
    for (int dim = 1; dim < dims_; ++dim) {
      if (strides_[dim][operand] * steps_[operand] != strides_[0][operand]) continue;
      std::swap(sizes_[1], sizes_[dim]);
      std::swap(strides_[1], strides_[dim]);
      tiled_ = true;
      return;
    }
  }
}

}  // namespace oneflow::detail::cpu
