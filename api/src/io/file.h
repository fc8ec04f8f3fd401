#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>

// Failures here are IoErrors that give the cause alone: the caller knows what the file was for, and adds its path.

namespace oneflow::detail {

/// Owns a file descriptor.
class Descriptor {
 public:
  /// Takes the result of open(), and throws its error if it failed.
  explicit Descriptor(int result);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return value_; }

 private:
  int value_;
};

/// A regular, non-empty file. It is read and not mapped, so one that shrinks meanwhile gives an error and no SIGBUS.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  uint64_t size() const { return size_; }
  /// Reads exactly `count` bytes.
  void read(uint64_t offset, void* destination, size_t count) const;
  /// The first kHeadBytes, or all of a shorter file.
  std::string head() const;

 private:
  Descriptor descriptor_;
  uint64_t size_ = 0;
};

/// A file that grows under a temporary name, and appears at its path only on commit(). Otherwise it is removed.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path);
  ~AtomicFile();

  void write(const void* data, size_t count);
  /// Moves the place where the next write goes.
  void seek(uint64_t offset);
  /// Returns once both the data and the name are on disk.
  void commit();

 private:
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  Descriptor descriptor_;
  bool committed_ = false;
};

}  // namespace oneflow::detail
