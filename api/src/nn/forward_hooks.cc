#include <algorithm>

#include "nn/hook_slots.h"
#include "oneflow/api/nn/module.h"

namespace oneflow::nn {

Tensor Module::operator()(const Tensor& x) {
  if (!has_forward_hooks()) return forward(x);
  const auto replace = [](Tensor& value, Tensor replacement) {
    if (replacement.defined()) value = std::move(replacement);
  };
  Tensor input = x;
  for (const ForwardPreHook& hook : detail::snapshot(forward_pre_hooks_)) replace(input, hook(*this, input));
  Tensor output = forward(input);
  for (const ForwardHook& hook : detail::snapshot(forward_hooks_)) replace(output, hook(*this, input, output));
  return output;
}

HookHandle Module::register_forward_pre_hook(ForwardPreHook hook) {
  return detail::add_hook(forward_pre_hooks_, std::move(hook), "forward");
}

HookHandle Module::register_forward_hook(ForwardHook hook) {
  return detail::add_hook(forward_hooks_, std::move(hook), "forward");
}

bool Module::has_forward_hooks() const {
  const auto is_filled = [](const auto& slot) { return *slot != nullptr; };
  return std::ranges::any_of(forward_pre_hooks_, is_filled) || std::ranges::any_of(forward_hooks_, is_filled);
}

}  // namespace oneflow::nn
