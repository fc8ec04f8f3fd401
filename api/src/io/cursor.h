#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

#include "io/source.h"

namespace oneflow::detail {

static_assert(std::endian::native == std::endian::little, "checkpoints are read and written without swapping");

/// Reads a range of a source in small steps. Passing its end throws an IoError that says it is cut off.
class Cursor {
 public:
  explicit Cursor(const Source& source) : Cursor(source, 0, source->size()) {}
  /// Over `count` bytes from `offset`.
  Cursor(Source source, uint64_t offset, uint64_t count);

  const Source& source() const { return source_; }
  /// From the start of the source.
  uint64_t position() const { return position_; }
  uint64_t remaining() const { return end_ - position_; }

  /// Throws unless `count` more bytes are there.
  void expect(uint64_t count) const;
  void read(void* destination, size_t count);
  void skip(uint64_t count);
  void seek(uint64_t position);

  /// A little-endian number.
  template <class T>
  T take() {
    T value;
    read(&value, sizeof(value));
    return value;
  }

 private:
  Source source_;
  uint64_t position_;
  uint64_t end_;
  uint64_t buffer_start_ = 0;
  std::string buffer_;
};

}  // namespace oneflow::detail
