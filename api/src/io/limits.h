#pragma once

#include <cstddef>
#include <cstdint>

// What a checkpoint may ask for. docs/checkpoints.md lists them.

namespace oneflow::detail {

/// A safetensors header or an index; also all of a pickle's flattened names and strings together.
inline constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // As in the safetensors package.
/// Tensors and plain values together; also the members of an archive.
inline constexpr size_t kMaxEntries = 1'000'000;
inline constexpr int kMaxJsonNesting = 16;
inline constexpr size_t kMaxPickleNesting = 200;
inline constexpr size_t kMaxPickleObjects = 4'000'000;
inline constexpr size_t kMaxPickleOpcodes = 16'000'000;
/// A longer list of plain values, such as a sampler's order, is left out.
inline constexpr size_t kMaxPlainList = 100'000;

/// The bytes that a file may grow to, through compression, expanded views and many names for one tensor.
constexpr uint64_t max_expansion(uint64_t file_bytes) { return 100 * file_bytes + (uint64_t{256} << 20); }

}  // namespace oneflow::detail
