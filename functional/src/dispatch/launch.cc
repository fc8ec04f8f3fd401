#include "dispatch/launch.h"

#include <algorithm>

namespace oneflow::detail {
namespace {

// An expanded view has more elements than memory, and a strided one fewer.
double bytes_of(const Meta& meta) {
  return static_cast<double>(std::min(meta.numel(), meta.span())) * static_cast<double>(itemsize(meta.dtype));
}

}  // namespace

Work describe_launch(const Functor& functor, Device device, Locals in, Outputs out) {
  constexpr int kShownOperands = 3;
  const Cost cost = functor.cost(in, out);
  Work work{.activity = Activity::functor,
            .name = std::string(cost.name.empty() ? functor.name() : cost.name),
            .flops = cost.flops,
            .device = device};
  if (out.size() > 0 && in.size() > 0 && in.find(0) == &out[0]) work.name += '_';
  int shown = 0;
  for (size_t input = 0; input < in.size(); ++input) {
    const LocalTensor* operand = in.find(input);
    if (!operand) continue;
    if (input >= cost.first_read) work.bytes += bytes_of(*operand) * (functor.updates(input) ? 2 : 1);
    if (shown < kShownOperands) {
      work.operands.append(shown > 0 ? ", " : "").append(to_string(operand->dtype)).append(to_string(operand->shape));
    }
    if (shown++ == kShownOperands) work.operands += ", ...";
  }
  for (size_t output = 0; output < out.size(); ++output) work.bytes += bytes_of(out[output]);
  if (out.size() > 0) work.operands.append(shown > 0 ? " -> " : "-> ").append(to_string(out[0].shape));
  return work;
}

}  // namespace oneflow::detail
