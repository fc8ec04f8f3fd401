#include "oneflow/api/io/state_dict.h"

#include <algorithm>

#include "io/names.h"
#include "oneflow/core/internal/check.h"

namespace oneflow {
namespace {

template <class T>
const T& plain_of(const Metadata& metadata, std::string_view name, std::string_view kind) {
  const auto found = metadata.find(name);
  detail::require<IndexError>(found != metadata.end(), "the state dict has no plain value '{}'", name);
  const T* value = std::get_if<T>(&found->second);
  if (!value) detail::fail<ValueError>("the state dict's '{}' is {}, not {}", name, plain_text(found->second), kind);
  return *value;
}

}  // namespace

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

bool StateDict::flag(std::string_view name) const { return plain_of<bool>(metadata_, name, "a bool"); }

int64_t StateDict::integer(std::string_view name) const { return plain_of<int64_t>(metadata_, name, "an integer"); }

double StateDict::number(std::string_view name) const {
  if (contains(name) && at(name).numel() == 1) return at(name).item<double>();
  const auto found = metadata_.find(name);
  const bool is_integer = found != metadata_.end() && std::holds_alternative<int64_t>(found->second);
  return is_integer ? static_cast<double>(integer(name)) : plain_of<double>(metadata_, name, "a number");
}

std::string StateDict::text(std::string_view name) const { return plain_of<std::string>(metadata_, name, "a string"); }

void StateDict::nest(std::string_view name, const StateDict& part, Container container) {
  if (&part == this) return nest(name, StateDict(part), container);
  const std::string prefix = std::string(name) + '.';
  const auto is_in_the_way = [&](const auto& entry) { return entry.first == name || entry.first.starts_with(prefix); };
  const bool is_used = std::ranges::any_of(entries_, is_in_the_way) || std::ranges::any_of(metadata_, is_in_the_way) ||
                       std::ranges::any_of(nesting_, is_in_the_way);
  detail::require<ValueError>(!is_used, "the state dict already has an entry '{}'", name);
  nesting_.emplace(name, container);
  for (const auto& [key, tensor] : part) (*this)[prefix + key] = tensor;
  for (const auto& [key, value] : part.metadata_) metadata_.emplace(prefix + key, value);
  for (const auto& [key, inner] : part.nesting_) nesting_.emplace(prefix + key, inner);
}

StateDict StateDict::nested(std::string_view name) const {
  const std::string prefix = std::string(name) + '.';
  StateDict part;
  for (const auto& [key, tensor] : entries_) {
    if (key.starts_with(prefix)) part[key.substr(prefix.size())] = tensor;
  }
  part.metadata_ = detail::under_prefix(metadata_, prefix);
  part.nesting_ = detail::under_prefix(nesting_, prefix);
  detail::require<IndexError>(!part.empty() || !part.metadata_.empty() || nesting_.contains(name),
                              "the state dict has nothing under '{}'", prefix);
  return part;
}

}  // namespace oneflow
