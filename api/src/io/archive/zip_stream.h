#pragma once

#include <zip.h>

#include <exception>
#include <memory>

namespace oneflow::detail {

/// What libzip reads from or writes to. An exception cannot pass through C, so it waits here.
class ZipStream {
 public:
  /// `failure` takes the first exception.
  explicit ZipStream(std::exception_ptr& failure) : failure_(failure) {}
  virtual ~ZipStream() = default;

  /// The stream must outlive the result, and stay where it is.
  zip_source_t* make_source();

 protected:
  /// The commands that it answers, as a bit mask.
  virtual zip_int64_t commands() const { return ZIP_SOURCE_SUPPORTS_READABLE; }
  virtual uint64_t size() const = 0;
  virtual zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) = 0;

  /// Where a seek from `position` leads in a stream of `size` bytes, or -1.
  zip_int64_t seek_target(uint64_t position, uint64_t size, void* data, zip_uint64_t length);

 private:
  static zip_int64_t callback(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command);

  std::exception_ptr& failure_;
  zip_error_t error_ = {};
};

using ZipArchive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

/// Null if libzip refuses the stream, for the reason in `error_code`.
ZipArchive open_zip(ZipStream& stream, int flags, int& error_code);

}  // namespace oneflow::detail
