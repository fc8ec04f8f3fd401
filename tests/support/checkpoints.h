#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <string>
#include <vector>

#include "oneflow/api/io/checkpoint.h"
#include "support/files.h"

namespace oneflow::testing {

inline std::filesystem::path checkpoint_path(const std::string& name) { return data_path("checkpoints/" + name); }

inline StateDict load_string(const std::string& bytes, const LoadOptions& options = {}) {
  return load_bytes(bytes.data(), bytes.size(), options);
}

inline std::vector<std::string> names(const StateDict& state) {
  std::vector<std::string> found;
  for (const auto& [name, tensor] : state) found.push_back(name);
  return found;
}

/// The dtype, the shape and the row-major bytes.
inline std::string bits(const Tensor& tensor) {
  const Tensor dense = tensor.detach().contiguous();
  std::string bytes(static_cast<size_t>(dense.numel()) * itemsize(dense.dtype()), '\0');
  if (!bytes.empty()) std::memcpy(bytes.data(), dense.data_ptr(), bytes.size());
  return to_string(dense.dtype()) + to_string(dense.shape()) + bytes;
}

/// In any order, bit for bit.
inline void expect_same_tensors(const StateDict& actual, const StateDict& expected) {
  ASSERT_THAT(names(actual), ::testing::UnorderedElementsAreArray(names(expected)));
  for (const auto& [name, tensor] : expected) EXPECT_EQ(bits(actual.at(name)), bits(tensor)) << name;
}

}  // namespace oneflow::testing
