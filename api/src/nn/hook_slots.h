#pragma once

#include <memory>
#include <vector>

#include "oneflow/core/internal/check.h"
#include "oneflow/functional/hook_handle.h"

// A module's hooks of one kind. Removing one empties its slot.

namespace oneflow::detail {

template <class Hook>
HookHandle add_hook(std::vector<std::shared_ptr<Hook>>& slots, Hook hook, std::string_view kind) {
  require<ValueError>(hook != nullptr, "the {} hook is empty", kind);
  std::erase_if(slots, [](const auto& slot) { return *slot == nullptr; });
  const std::weak_ptr<Hook> slot = slots.emplace_back(std::make_shared<Hook>(std::move(hook)));
  return HookHandle([slot] {
    if (const auto alive = slot.lock()) *alive = nullptr;
  });
}

/// Copies, since a hook may add or remove hooks.
template <class Hook>
std::vector<Hook> snapshot(const std::vector<std::shared_ptr<Hook>>& slots) {
  std::vector<Hook> hooks;
  for (const auto& slot : slots) {
    if (*slot) hooks.push_back(*slot);
  }
  return hooks;
}

}  // namespace oneflow::detail
