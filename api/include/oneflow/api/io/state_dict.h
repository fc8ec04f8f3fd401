#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "oneflow/functional/tensor.h"

namespace oneflow {

/// Tensors by name, in the order that they were added.
class ONEFLOW_API StateDict {
 public:
  using Entry = std::pair<std::string, Tensor>;

  StateDict() = default;
  StateDict(std::initializer_list<Entry> entries);

  /// The tensor of that name, which starts undefined if the name is new. Adding a name invalidates references.
  Tensor& operator[](std::string_view name);
  /// Throws IndexError for an unknown name.
  const Tensor& at(std::string_view name) const;
  bool contains(std::string_view name) const;
  /// Returns whether the name was there.
  bool erase(std::string_view name);

  size_t size() const { return entries_.size(); }
  bool empty() const { return entries_.empty(); }
  std::vector<Entry>::const_iterator begin() const { return entries_.begin(); }
  std::vector<Entry>::const_iterator end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
  std::unordered_map<std::string, size_t> positions_;
};

}  // namespace oneflow
