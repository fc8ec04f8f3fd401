#include "io/archive/zip_stream.h"

#include "oneflow/core/internal/check.h"

namespace oneflow::detail {

zip_source_t* ZipStream::make_source() {
  zip_source_t* source = zip_source_function_create(callback, this, nullptr);
  require<OutOfMemoryError>(source != nullptr, "cannot allocate a zip stream");
  return source;
}

zip_int64_t ZipStream::seek_target(uint64_t position, uint64_t size, void* data, zip_uint64_t length) {
  return zip_source_seek_compute_offset(position, size, data, length, &error_);
}

zip_int64_t ZipStream::callback(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
  ZipStream& stream = *static_cast<ZipStream*>(self);
  try {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return stream.commands();
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&stream.error_, data, length);
      case ZIP_SOURCE_FREE: return 0;
      case ZIP_SOURCE_STAT: {
        auto* status = static_cast<zip_stat_t*>(data);
        zip_stat_init(status);
        status->size = stream.size();
        status->valid |= ZIP_STAT_SIZE;
        return sizeof(*status);
      }
      default: return stream.answer(command, data, length);
    }
  } catch (...) {
    if (!stream.failure_) stream.failure_ = std::current_exception();
    zip_error_set(&stream.error_, ZIP_ER_INTERNAL, 0);
    return -1;
  }
}

ZipArchive open_zip(ZipStream& stream, int flags, int& error_code) {
  zip_source_t* source = stream.make_source();
  zip_error_t error;
  zip_error_init(&error);
  ZipArchive archive(zip_open_from_source(source, flags, &error), zip_discard);
  if (!archive) zip_source_free(source);
  error_code = zip_error_code_zip(&error);
  zip_error_fini(&error);
  return archive;
}

}  // namespace oneflow::detail
