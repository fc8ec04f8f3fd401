#pragma once

#include <cstdlib>
#include <string>

#include "io/listing.h"
#include "oneflow/core/internal/meta.h"

namespace oneflow::detail {

/// Reads each small block of a checked listing, and aborts if a tensor reaches outside its own.
inline void read_listed(const Listing& listing) {
  constexpr uint64_t kMaxRead = 1 << 16;
  uint64_t bytes_read = 0;
  for (const Listed& tensor : listing.tensors) {
    if (!tensor.block) continue;
    const Meta meta = {tensor.entry.shape, tensor.strides, tensor.block->dtype};
    const auto reach = static_cast<uint64_t>(tensor.offset + meta.span());
    if (tensor.offset < 0 || reach > tensor.block->bytes / itemsize(meta.dtype)) std::abort();
    bytes_read += tensor.block->bytes;
    if (bytes_read <= kMaxRead) read_block(*tensor.block, "a tensor");
  }
}

}  // namespace oneflow::detail
