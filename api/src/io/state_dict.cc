#include "oneflow/api/io/state_dict.h"

#include "oneflow/core/internal/check.h"

namespace oneflow {

StateDict::StateDict(std::initializer_list<Entry> entries) {
  for (const auto& [name, tensor] : entries) (*this)[name] = tensor;
}

Tensor& StateDict::operator[](std::string_view name) {
  const auto [position, is_new] = positions_.try_emplace(std::string(name), entries_.size());
  if (is_new) entries_.emplace_back(name, Tensor());
  return entries_[position->second].second;
}

const Tensor& StateDict::at(std::string_view name) const {
  const auto position = positions_.find(std::string(name));
  detail::require<IndexError>(position != positions_.end(), "the state dict has no entry '{}'", name);
  return entries_[position->second].second;
}

bool StateDict::contains(std::string_view name) const { return positions_.contains(std::string(name)); }

bool StateDict::erase(std::string_view name) {
  const auto erased = positions_.extract(std::string(name));
  if (!erased) return false;
  entries_.erase(entries_.begin() + static_cast<std::ptrdiff_t>(erased.mapped()));
  for (auto& [other, position] : positions_) position -= position > erased.mapped() ? 1 : 0;
  return true;
}

}  // namespace oneflow
