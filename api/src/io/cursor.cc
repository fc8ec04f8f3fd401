#include "io/cursor.h"

#include <algorithm>
#include <cstring>

#include "oneflow/core/internal/check.h"

namespace oneflow::detail {
namespace {

// After a jump it reads little, as what follows a header is tensor data. It reads more the longer a run goes on.
constexpr size_t kMinBuffer = 64;
constexpr size_t kMaxBuffer = 4096;

}  // namespace

Cursor::Cursor(Source source, uint64_t offset, uint64_t count)
    : source_(std::move(source)), position_(offset), end_(offset + count) {
  require_within(*source_, offset, count);
}

void Cursor::expect(uint64_t count) const {
  require<IoError>(count <= remaining(), "it is cut off: {} bytes are needed at byte {}, and it ends at {}", count,
                   position_, end_);
}

void Cursor::read(void* destination, size_t count) {
  expect(count);
  if (count == 0) return;
  const bool is_near = position_ >= buffer_start_ && position_ <= buffer_start_ + buffer_.size();
  if (count > kMaxBuffer) {
    source_->read(position_, destination, count);
  } else {
    if (!is_near || position_ + count > buffer_start_ + buffer_.size()) {
      const size_t ahead = is_near ? std::clamp(2 * buffer_.size(), kMinBuffer, kMaxBuffer) : kMinBuffer;
      buffer_ = read_text(*source_, position_, std::min<uint64_t>(remaining(), std::max(ahead, count)));
      buffer_start_ = position_;
    }
    std::memcpy(destination, buffer_.data() + (position_ - buffer_start_), count);
  }
  position_ += count;
}

void Cursor::skip(uint64_t count) {
  expect(count);
  position_ += count;
}

void Cursor::seek(uint64_t position) {
  require<IoError>(position <= end_, "it is cut off: byte {} is needed, and it ends at {}", position, end_);
  position_ = position;
}

}  // namespace oneflow::detail
