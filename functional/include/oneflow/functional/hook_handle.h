#pragma once

#include <functional>
#include <utility>

namespace oneflow {

/// Removes the hook that it was returned for. Dropping the handle leaves the hook in place.
class HookHandle {
 public:
  HookHandle() = default;
  /// For code that keeps hooks of its own.
  explicit HookHandle(std::function<void()> remove) : remove_(std::move(remove)) {}

  /// Does nothing if the hook, or what it was on, is already gone.
  void remove() const {
    if (remove_) remove_();
  }

 private:
  std::function<void()> remove_;
};

}  // namespace oneflow
