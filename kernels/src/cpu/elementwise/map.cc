#include "cpu/elementwise/map.h"

#include <algorithm>
#include <array>

#include "cpu/convert.h"
#include "cpu/copy.h"
#include "cpu/strided_loop.h"

namespace oneflow::detail::cpu {
namespace {

constexpr int kMaxOperands = StridedLoop::kMaxOperands;
constexpr int64_t kChunk = 512;  // The buffers of all operands stay in the first-level cache.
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

}  // namespace

void map(const MapRow& row, std::initializer_list<MapInput> inputs, const LocalTensor& out, const Scalar& parameter) {
  if (map_directly(row, inputs, out, parameter)) return;

  std::array<ElementOperand, kMaxOperands> numbers;
  std::array<StridedLoop::Operand, kMaxOperands> operands = {out, out, out, out};
  const int count = static_cast<int>(inputs.size()) + 1;
  for (int i = 1; i < count; ++i) operands[i] = numbers[i].bind(inputs.begin()[i - 1].element);
  const StridedLoop loop(operands.data(), count);

  std::array<ConvertRow, kMaxOperands> stage = {};  // Null for operands that the row function can use as they lie.
  std::array<int64_t, kMaxOperands> byte_steps = {};
  for (int i = 0; i < count; ++i) {
    const DType stored = operands[i].meta->dtype;
    const DType used = i == 0 ? row.result : inputs.begin()[i - 1].dtype;
    if (stored != used || loop.step(i) != 1) stage[i] = i == 0 ? converter(used, stored) : converter(stored, used);
    byte_steps[i] = loop.step(i) * static_cast<int64_t>(itemsize(stored));
  }
  const bool staged = std::ranges::any_of(stage, [](ConvertRow convert) { return convert != nullptr; });

  const auto map_row = [&](const StridedLoop::Pointers& at, int64_t length) {
    alignas(kHostAlignment) std::byte buffers[kMaxOperands][kChunk * sizeof(double)];
    std::array<const void*, kMaxOperands> sources = {};
    const int64_t chunk = staged ? kChunk : length;
    for (int64_t done = 0; done < length; done += chunk) {
      const int64_t size = std::min(chunk, length - done);
      for (int i = 1; i < count; ++i) {
        const std::byte* source = at[i] + done * byte_steps[i];
        if (stage[i] && (done == 0 || byte_steps[i] != 0)) stage[i](source, loop.step(i), buffers[i], 1, size);
        sources[i - 1] = stage[i] ? buffers[i] : source;
      }
      std::byte* target = at[0] + done * byte_steps[0];
      row.function(sources.data(), stage[0] ? buffers[0] : target, size, parameter);
      if (stage[0]) stage[0](buffers[0], 1, target, loop.step(0), size);
    }
  };
  loop.run_parallel(map_row, row.is_costly ? kCostlyGrain : kGrain);
}

void copy_element(const Element& source, const LocalTensor& out) { copy(ElementOperand().bind(source), out); }

}  // namespace oneflow::detail::cpu
