#pragma once

#include <vector>

#include "io/file.h"
#include "io/safetensors_header.h"
#include "oneflow/api/io/state_dict.h"

// The layout of a safetensors file: the header's length in 8 bytes, the header, then the tensors with no gaps.

namespace oneflow::detail::safetensors {

/// Checks a whole file's layout on opening, and reads tensors only when asked. Throws IoError.
class Reader {
 public:
  /// `file` must outlive the reader.
  explicit Reader(const InputFile& file);

  const std::vector<Entry>& entries() const { return entries_; }
  Tensor read(const Entry& entry) const;

 private:
  const InputFile& file_;
  uint64_t data_start_ = 0;
  std::vector<Entry> entries_;
};

/// Copies at most one tensor at a time, and only one that is not already row-major on the CPU. Throws IoError.
void write(const StateDict& state, AtomicFile& file);

}  // namespace oneflow::detail::safetensors
