#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/file.h"

namespace oneflow::detail {

struct NewMember {
  std::string name;
  uint64_t bytes;
  /// Called when the member's turn comes. The result is dropped before the next member's.
  std::function<std::shared_ptr<const void>()> data;
};

/// Stores the members in order, uncompressed, each at a multiple of 64 bytes. Throws IoError, or what `data` throws.
void write_zip(const std::vector<NewMember>& members, AtomicFile& file);

}  // namespace oneflow::detail
