#pragma once

#include <cstring>
#include <type_traits>
#include <vector>

#include "oneflow/boxing/metadata.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail {

/// Every member's `value`, in the order of group.ranks().
template <class T>
std::vector<T> all_gather_values(std::string_view op, const Placement& group, const T& value) {
  static_assert(std::has_unique_object_representations_v<T>, "values are sent as bytes");
  std::vector<T> values;
  for (const std::string& bytes : all_gather_bytes(op, group, {reinterpret_cast<const char*>(&value), sizeof(T)})) {
    require<CommError>(bytes.size() == sizeof(T), "the ranks run different versions of the library");
    std::memcpy(static_cast<void*>(&values.emplace_back()), bytes.data(), sizeof(T));
  }
  return values;
}

}  // namespace oneflow::detail
