#include "cpu/elementwise/map.h"

#include <algorithm>
#include <array>
#include <span>

#include "cpu/copy.h"
#include "cpu/strided_loop.h"

namespace oneflow::detail::cpu {
namespace {

constexpr int kMaxOperands = StridedLoop::kMaxOperands;
constexpr int64_t kChunk = 1024;  // The buffers of all operands stay in the first-level cache.
constexpr int64_t kCostlyGrain = kGrain / 16;

// An Element as a loop's operand: a number is a 0-dim tensor in this object.
class ElementOperand {
 public:
  StridedLoop::Operand bind(const Element& element) {
    if (element.tensor) return *element.tensor;
    static const Meta kInteger{.shape = {}, .strides = {}, .dtype = int64};
    static const Meta kFloating{.shape = {}, .strides = {}, .dtype = float64};
    if (element.scalar.is_floating_point()) {
      floating_ = element.scalar.to<double>();
      return {kFloating, reinterpret_cast<std::byte*>(&floating_)};
    }
    integer_ = element.scalar.to<int64_t>();
    return {kInteger, reinterpret_cast<std::byte*>(&integer_)};
  }

 private:
  int64_t integer_ = 0;
  double floating_ = 0;
};

// The commonest call, small operands of one layout, is answered without planning a loop.
bool map_directly(const MapRow& row, std::initializer_list<MapInput> inputs, const LocalTensor& out,
                  const Scalar& parameter) {
  const int64_t count = out.numel();
  if (count >= kCostlyGrain || out.dtype != row.result || !out.is_contiguous()) return false;
  std::array<const void*, kMaxOperands> pointers = {};
  auto* pointer = pointers.begin();
  for (const MapInput& input : inputs) {
    const LocalTensor* tensor = input.element.tensor;
    if (!tensor || tensor->dtype != input.dtype || !tensor->has_layout_of(out)) return false;
    *pointer++ = tensor->bytes();
  }
  row.function(pointers.data(), out.bytes(), count, parameter);
  return true;
}

/// How an operand gets into its buffer or, as operand 0, out of it.
struct Stage {
  BlockCopy copy;
  bool casts = false;
  int64_t item_size = 0;
};

using Blocks = std::array<Rows2d, kMaxOperands>;

// A chunk is a part of one row, or several short rows, which the row function then takes as one.
void map_chunks(const MapRow& row, const Scalar& parameter, std::span<const Stage> stages, const Blocks& blocks,
                int64_t length, int64_t rows) {
  const int64_t height = std::clamp<int64_t>(kChunk / length, 1, rows);
  std::array<bool, kMaxOperands> is_staged = {};
  for (size_t i = 0; i < stages.size(); ++i) {
    is_staged[i] = stages[i].casts || blocks[i].step != 1 || !blocks[i].is_one_row(length, height);
  }
  const int64_t width = std::ranges::any_of(is_staged, std::identity()) ? std::min(kChunk, length) : length;

  alignas(kHostAlignment) std::byte buffers[kMaxOperands][kChunk * sizeof(double)];
  std::array<const std::byte*, kMaxOperands> buffered = {};  // Where from. A repeated operand is copied once.
  std::array<const void*, kMaxOperands> sources = {};
  for (int64_t top = 0; top < rows; top += height) {
    for (int64_t left = 0; left < length; left += width) {
      const int64_t across = std::min(width, length - left);
      const int64_t down = std::min(height, rows - top);
      const auto part = [&](size_t i) { return blocks[i].from_corner(left, top, stages[i].item_size); };
      for (size_t i = 1; i < stages.size(); ++i) {
        const Rows2d source = part(i);
        sources[i - 1] = is_staged[i] ? buffers[i] : source.data;
        const bool repeats = (source.step == 0 || width == length) && buffered[i] == source.data;
        if (!is_staged[i] || repeats) continue;
        stages[i].copy(source, {buffers[i], 1, across}, across, down);
        buffered[i] = source.data;
      }
      row.function(sources.data(), is_staged[0] ? buffers[0] : part(0).data, across * down, parameter);
      if (is_staged[0]) stages[0].copy({buffers[0], 1, across}, part(0), across, down);
    }
  }
}

}  // namespace

void map(const MapRow& row, std::initializer_list<MapInput> inputs, const LocalTensor& out, const Scalar& parameter) {
  if (map_directly(row, inputs, out, parameter)) return;

  std::array<ElementOperand, kMaxOperands> numbers;
  std::array<StridedLoop::Operand, kMaxOperands> operands = {out, out, out, out};
  const int count = static_cast<int>(inputs.size()) + 1;
  for (int i = 1; i < count; ++i) operands[i] = numbers[i].bind(inputs.begin()[i - 1].element);
  const StridedLoop loop(operands.data(), count);

  std::array<Stage, kMaxOperands> stages;
  for (int i = 0; i < count; ++i) {
    const DType stored = operands[i].meta->dtype;
    const DType used = i == 0 ? row.result : inputs.begin()[i - 1].dtype;
    stages[i] = {i == 0 ? BlockCopy(used, stored) : BlockCopy(stored, used), stored != used,
                 static_cast<int64_t>(itemsize(stored))};
  }
  const auto map_block = [&](const StridedLoop::Pointers& at, int64_t length, int64_t rows) {
    Blocks blocks;
    for (int i = 0; i < count; ++i) blocks[i] = loop.rows_of(i, at);
    map_chunks(row, parameter, std::span(stages).first(count), blocks, length, rows);
  };
  loop.run_blocks(map_block, row.is_costly ? kCostlyGrain : kGrain);
}

void copy_element(const Element& source, const LocalTensor& out) { copy(ElementOperand().bind(source), out); }

}  // namespace oneflow::detail::cpu
