#include "oneflow/api/data/image.h"

#include <memory>
#include <string_view>

#include "data/codecs.h"
#include "io/content.h"
#include "io/file.h"
#include "oneflow/core/internal/check.h"

namespace oneflow {
namespace detail {
namespace {

// Room for the largest image as uncompressed 16-bit RGBA.
constexpr uint64_t kMaxFileBytes = uint64_t{1} << 31;

Content image_format(std::string_view head) {
  require<IoError>(!head.empty(), "it is empty");
  const Content content = recognize(head.substr(0, kHeadBytes));
  require<IoError>(content == Content::jpeg || content == Content::png, "it is {}, not a JPEG or PNG image",
                   describe(content));
  return content;
}

Pixels decode(Content format, Bytes bytes, const data::DecodeOptions& options, const WindowChoice& choose) {
  require<ValueError>(options.max_pixels > 0, "max_pixels must be positive, got {}", options.max_pixels);
  const bool is_jpeg = format == Content::jpeg;
  const auto [pixels, orientation] = is_jpeg ? decode_jpeg(bytes, options, choose) : decode_png(bytes, options);
  const Pixels upright = turn_upright(pixels, orientation);
  const bool is_cropped = is_jpeg && orientation == kUpright;
  return choose && !is_cropped ? upright.crop(choose(upright.size())) : upright;
}

}  // namespace

void require_decodable(Size2d size, const data::DecodeOptions& options) {
  require<IoError>(size.height <= data::kMaxImageSide && size.width <= data::kMaxImageSide,
                   "it has {}x{} pixels, over the limit of {} a side", size.width, size.height, data::kMaxImageSide);
  require<IoError>(size.height * size.width <= options.max_pixels, "it has {}x{} pixels, over the limit of {}",
                   size.width, size.height, options.max_pixels);
}

Pixels read_pixels(const std::filesystem::path& path, const data::DecodeOptions& options, const WindowChoice& choose) {
  return in_context(fmt::format(R"(Cannot read image "{}")", path.string()), [&] {
    const InputFile file(path);
    const Content format = image_format(file.head());
    require<IoError>(file.size() <= kMaxFileBytes, "it has {} bytes, over the limit of {}", file.size(), kMaxFileBytes);
    const auto bytes = std::make_unique_for_overwrite<uint8_t[]>(file.size());
    file.read(0, bytes.get(), file.size());
    return decode(format, {bytes.get(), file.size()}, options, choose);
  });
}

}  // namespace detail

Tensor data::decode_image(std::span<const std::byte> bytes, const DecodeOptions& options) {
  return detail::in_context("Cannot decode image", [&] {
    const detail::Content format = detail::image_format({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    return detail::decode(format, {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()}, options, {}).owner;
  });
}

Tensor data::read_image(const std::filesystem::path& path, const DecodeOptions& options) {
  return detail::read_pixels(path, options, {}).owner;
}

}  // namespace oneflow
