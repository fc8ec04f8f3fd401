#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace oneflow::detail {

/// How much of a file's start recognize() needs.
inline constexpr size_t kHeadBytes = 512;

/// What the library reads, and what people get in its place.
enum class Content : uint8_t {
  unknown,
  safetensors,
  zip,
  pickle,
  tar,
  gzip,
  hdf5,
  gguf,
  npy,
  jpeg,
  png,
  gif,
  bmp,
  tiff,
  webp,
  heif,
  lfs_pointer,
  html,
  json,
};

/// Tells a file's kind from its first bytes. Names are no guide: ImageNet has a PNG called .JPEG.
Content recognize(std::string_view head);

/// A phrase that follows "it is", with the remedy where that is the same for every reader.
std::string_view describe(Content content);

}  // namespace oneflow::detail
