#include "cpu/strided_loop.h"

#include <utility>

namespace oneflow::detail::cpu {
namespace {

MergedDims merge(const StridedLoop::Operand* operands, size_t count) {
  std::array<const Meta*, MergedDims::kMaxOperands> metas = {};
  for (size_t operand = 0; operand < count; ++operand) metas[operand] = operands[operand].meta;
  return MergedDims({metas.data(), count});
}

}  // namespace

StridedLoop::StridedLoop(const Operand* operands, int count)
    : MergedDims(merge(operands, count)), count_(count), numel_(operands[0].meta->numel()) {
  for (int operand = 0; operand < count; ++operand) first_[operand] = operands[operand].data;
  if (numel_ >= kTile * kTile) tile_if_transposing();
  for (int operand = 0; dims > 1 && operand < count; ++operand) {
    row_strides_[operand] = strides[1][operand] / static_cast<int64_t>(itemsize(operands[operand].meta->dtype));
  }
}

// An input that is dense across the rows would use one element of each cache line it loads. Its dense dim becomes the
// second, and square tiles of the first two use the whole lines.
void StridedLoop::tile_if_transposing() {
  for (int operand = 1; operand < count_; ++operand) {
    if (steps[operand] <= 1) continue;
    for (int dim = 1; dim < dims; ++dim) {
      if (strides[dim][operand] * steps[operand] != strides[0][operand]) continue;
      std::swap(sizes[1], sizes[dim]);
      std::swap(strides[1], strides[dim]);
      tiled_ = sizes[0] > kTile;  // Shorter rows are tiles as they are.
      return;
    }
  }
}

}  // namespace oneflow::detail::cpu
