#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "oneflow/api/io/state_dict.h"

// What it takes to teach load() another file format.

namespace oneflow {

/// What is known of a tensor in a checkpoint before its data is read.
struct CheckpointEntry {
  std::string name = {};
  DType dtype = float32;
  Shape shape = {};
  bool skip = false;  ///< For a hook to set: the tensor is left out, and its data is not read.
  /// Empty, or why the tensor cannot be read, as in "is sparse". Such an entry is an error unless it is skipped.
  std::string unsupported = {};
};

/// The file, folder or memory that is being loaded.
class ONEFLOW_API CheckpointSource {
 public:
  CheckpointSource(const CheckpointSource&) = delete;
  CheckpointSource& operator=(const CheckpointSource&) = delete;
  virtual ~CheckpointSource() = default;

  /// Empty for memory.
  const std::filesystem::path& path() const { return path_; }
  /// Whether path() is one.
  bool is_folder() const { return is_folder_; }
  /// In bytes; 0 for a folder.
  uint64_t size() const { return size_; }

  /// Reads exactly `count` bytes, from any thread. Throws IoError, also for a range past the end.
  void read(uint64_t offset, void* destination, size_t count) const;
  /// The first 512 bytes, or all of a shorter source.
  std::string head() const;

 protected:
  CheckpointSource(std::filesystem::path path, uint64_t size, bool is_folder = false)
      : path_(std::move(path)), size_(size), is_folder_(is_folder) {}

 private:
  virtual void read_within(uint64_t offset, void* destination, size_t count) const = 0;

  std::filesystem::path path_;
  uint64_t size_;
  bool is_folder_;
};

/// Whether a source is in a format. A bool converts to it.
struct Recognition {
  bool recognized;
  std::string why_not;  ///< For the trace.

  Recognition(bool is_recognized, std::string reason = "it does not recognize the content")
      : recognized(is_recognized), why_not(std::move(reason)) {}
};

/// A tensor that a format has found.
struct StoredTensor {
  CheckpointEntry entry = {};
  /// Gives the data, in the entry's dtype and shape. It is called only if the tensor is wanted, while the source lives.
  std::function<Tensor()> read = {};
};

/// All that a format has found.
struct CheckpointContents {
  std::vector<StoredTensor> tensors = {};
  Metadata metadata = {};
};

/// One handler in the chain that load() tries. If `read` throws, the next handlers get their turn.
struct CheckpointFormat {
  std::string name = {};
  std::function<Recognition(const CheckpointSource&)> recognize = {};
  std::function<CheckpointContents(const CheckpointSource&)> read = {};
};

}  // namespace oneflow
