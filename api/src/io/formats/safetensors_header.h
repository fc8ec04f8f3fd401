#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "oneflow/api/io/checkpoint_format.h"

// A safetensors file is the header's length in 8 bytes, the header in JSON, then the tensors with no gaps.

namespace oneflow::detail::safetensors {

/// A row-major tensor in bytes [begin, end) of the data that follows the header.
struct Entry : CheckpointEntry {
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct Header {
  std::vector<Entry> entries;
  Metadata metadata;
  Nesting nesting;
};

/// The entries are in the order written. Names are unique, and each range is the size of its tensor.
/// Throws CheckpointError.
Header parse_header(std::string_view text);

/// The inverse, padded to a multiple of 8 bytes. Throws CheckpointError for what parse_header would refuse.
std::string format_header(const Header& header);

}  // namespace oneflow::detail::safetensors
