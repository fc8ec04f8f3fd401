#include "io/archive/zip_writer.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>

#include "io/archive/zip_stream.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail {
namespace {

// torch.load(mmap=True) uses the data where it lies, so torch.save aligns it with an extra field of this id.
constexpr uint64_t kAlignment = 64;
constexpr zip_uint16_t kPaddingField = 0x4246;
constexpr zip_uint16_t kFirstDosDate = 0x21;  // 1 January 1980: equal states give equal files.

class Output final : public ZipStream {
 public:
  Output(AtomicFile& file, std::exception_ptr& failure) : ZipStream(failure), file_(file) {}

 private:
  static constexpr size_t kBufferBytes = size_t{256} << 10;  // libzip writes 8 KiB at a time.

  zip_int64_t commands() const override { return ZIP_SOURCE_SUPPORTS_WRITABLE; }
  uint64_t size() const override { return 0; }

  zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    switch (command) {
      case ZIP_SOURCE_WRITE:
        buffer_.append(static_cast<const char*>(data), length);
        position_ += length;
        end_ = std::max(end_, position_);
        if (buffer_.size() >= kBufferBytes) flush();
        return static_cast<zip_int64_t>(length);
      case ZIP_SOURCE_SEEK_WRITE: {
        const zip_int64_t target = seek_target(position_, end_, data, length);
        if (target < 0) return -1;
        flush();
        file_.seek(position_ = static_cast<uint64_t>(target));
        return 0;
      }
      case ZIP_SOURCE_TELL_WRITE: return static_cast<zip_int64_t>(position_);
      case ZIP_SOURCE_COMMIT_WRITE: flush(); return 0;
      default: return 0;
    }
  }

  void flush() {
    file_.write(buffer_.data(), buffer_.size());
    buffer_.clear();
  }

  AtomicFile& file_;
  std::string buffer_;
  uint64_t position_ = 0;
  uint64_t end_ = 0;
};

class MemberData final : public ZipStream {
 public:
  MemberData(const NewMember& member, std::exception_ptr& failure) : ZipStream(failure), member_(member) {}

 private:
  uint64_t size() const override { return member_.bytes; }

  zip_int64_t answer(zip_source_cmd_t command, void* data, zip_uint64_t length) override {
    if (command == ZIP_SOURCE_OPEN) bytes_ = member_.data();
    if (command == ZIP_SOURCE_CLOSE) bytes_.reset();
    const uint64_t count = command == ZIP_SOURCE_READ ? std::min(length, size() - position_) : 0;
    if (count > 0) std::memcpy(data, static_cast<const char*>(bytes_.get()) + position_, count);
    position_ += count;
    return static_cast<zip_int64_t>(count);
  }

  const NewMember& member_;
  std::shared_ptr<const void> bytes_;
  uint64_t position_ = 0;
};

// With the padding field's own id and length, and from 4 GiB the field that holds two 64-bit sizes.
uint64_t header_bytes(const NewMember& member) {
  return 30 + member.name.size() + 4 + (member.bytes >= UINT32_MAX ? 20 : 0);
}

}  // namespace

void write_zip(const std::vector<NewMember>& members, AtomicFile& file) {
  std::exception_ptr failure;
  Output output(file, failure);
  std::deque<MemberData> streams;
  int error_code = 0;
  ZipArchive archive = open_zip(output, ZIP_CREATE | ZIP_TRUNCATE, error_code);
  require<IoError>(archive != nullptr, "cannot start a zip archive (libzip error {})", error_code);
  const auto check = [&](bool succeeded) {
    if (failure) std::rethrow_exception(failure);
    if (!succeeded) fail<IoError>("cannot write a zip archive: {}", zip_strerror(archive.get()));
  };

  const std::array<zip_uint8_t, kAlignment> zeros = {};
  uint64_t offset = 0;
  for (const NewMember& member : members) {
    zip_source_t* source = streams.emplace_back(member, failure).make_source();
    const zip_int64_t added = zip_file_add(archive.get(), member.name.c_str(), source, 0);
    if (added < 0) zip_source_free(source);
    check(added >= 0);
    const auto index = static_cast<zip_uint64_t>(added);
    const auto padding = static_cast<zip_uint16_t>(-(offset + header_bytes(member)) % kAlignment);
    offset += header_bytes(member) + padding + member.bytes;
    check(zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) == 0);
    check(zip_file_set_dostime(archive.get(), index, 0, kFirstDosDate, 0) == 0);
    check(zip_file_extra_field_set(archive.get(), index, kPaddingField, ZIP_EXTRA_FIELD_NEW, zeros.data(), padding,
                                   ZIP_FL_LOCAL) == 0);
  }
  zip_t* closing = archive.release();
  const bool is_closed = zip_close(closing) == 0;
  if (!is_closed) archive.reset(closing);  // Only success frees it.
  check(is_closed);
}

}  // namespace oneflow::detail
