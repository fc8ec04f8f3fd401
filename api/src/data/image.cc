#include "oneflow/api/data/image.h"

#include <memory>
#include <string_view>

#include "data/codecs.h"
#include "io/content.h"
#include "io/file.h"
#include "oneflow/core/internal/check.h"

namespace oneflow {

void detail::require_decodable(Size2d size, const data::DecodeOptions& options) {
  require<IoError>(size.height <= data::kMaxImageSide && size.width <= data::kMaxImageSide,
                   "it has {}x{} pixels, over the limit of {} a side", size.width, size.height, data::kMaxImageSide);
  require<IoError>(size.height * size.width <= options.max_pixels, "it has {}x{} pixels, over the limit of {}",
                   size.width, size.height, options.max_pixels);
}

namespace data {
namespace {

using detail::Content;
using detail::require;

// Room for the largest image as uncompressed 16-bit RGBA.
constexpr uint64_t kMaxFileBytes = uint64_t{1} << 31;

Content image_format(std::string_view head) {
  require<IoError>(!head.empty(), "it is empty");
  const Content content = detail::recognise(head.substr(0, detail::kHeadBytes));
  require<IoError>(content == Content::jpeg || content == Content::png, "it is {}, not a JPEG or PNG image",
                   describe(content));
  return content;
}

Tensor decode(Content format, detail::Bytes bytes, const DecodeOptions& options) {
  require<ValueError>(options.max_pixels > 0, "max_pixels must be positive, got {}", options.max_pixels);
  const auto [pixels, orientation] =
      (format == Content::jpeg ? detail::decode_jpeg : detail::decode_png)(bytes, options);
  return turn_upright(pixels, orientation).owner;
}

}  // namespace

Tensor decode_image(std::span<const std::byte> bytes, const DecodeOptions& options) {
  return detail::in_context("Cannot decode image", [&] {
    const Content format = image_format({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    return decode(format, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, options);
  });
}

Tensor read_image(const std::filesystem::path& path, const DecodeOptions& options) {
  return detail::in_context(fmt::format(R"(Cannot read image "{}")", path.string()), [&] {
    const detail::InputFile file(path);
    const Content format = image_format(file.head());
    require<IoError>(file.size() <= kMaxFileBytes, "it has {} bytes, over the limit of {}", file.size(), kMaxFileBytes);
    const auto bytes = std::make_unique_for_overwrite<uint8_t[]>(file.size());
    file.read(0, bytes.get(), file.size());
    return decode(format, {bytes.get(), file.size()}, options);
  });
}

}  // namespace data
}  // namespace oneflow
