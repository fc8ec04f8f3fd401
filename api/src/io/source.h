#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "oneflow/api/io/checkpoint_format.h"

// Failures here are IoErrors that give the cause alone.

namespace oneflow::detail {

using Source = std::shared_ptr<const CheckpointSource>;

/// A folder, or a regular file that is not empty.
Source open_source(const std::filesystem::path& path);
/// The bytes must outlive the source.
Source borrow_bytes(std::string_view bytes);
Source own_bytes(std::string bytes);

/// Throws unless the source has bytes [offset, offset + count).
void require_within(const CheckpointSource& source, uint64_t offset, uint64_t count);
/// Checks the range before allocating.
std::string read_text(const CheckpointSource& source, uint64_t offset, uint64_t count);

/// The folder of a checkpoint that is made of several files.
class Folder {
 public:
  /// `listing` is the file in it that names the others.
  explicit Folder(const std::filesystem::path& listing);

  /// Opens a file whose name came from a checkpoint, and so must not lead out of the folder.
  Source open(std::string_view name) const;

 private:
  std::filesystem::path path_;
  std::filesystem::path store_;
};

}  // namespace oneflow::detail
