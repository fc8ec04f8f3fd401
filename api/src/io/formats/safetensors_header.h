#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "oneflow/core/dtype.h"
#include "oneflow/core/shape.h"

// The JSON that lists a safetensors file's tensors.

namespace oneflow::detail::safetensors {

inline constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The reference implementation's limit.
inline constexpr size_t kMaxEntries = 1'000'000;
inline constexpr int kMaxNesting = 16;

/// A row-major tensor in bytes [begin, end) of the data that follows the header.
struct Entry {
  std::string name;
  DType dtype = float32;
  Shape shape = {};
  uint64_t begin = 0;
  uint64_t end = 0;
};

/// The entries in the order written. Names are unique, and each range is the size of its tensor.
/// Throws CheckpointError.
std::vector<Entry> parse_header(std::string_view text);

/// The inverse, padded to a multiple of 8 bytes. Throws CheckpointError for what parse_header would refuse.
std::string format_header(const std::vector<Entry>& entries);

/// A name made fit for a one-line message: in quotes, escaped and of bounded length.
std::string quote(std::string_view name);

}  // namespace oneflow::detail::safetensors
