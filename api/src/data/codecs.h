#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "data/pixels.h"
#include "oneflow/api/data/image.h"

// Failures here are IoErrors that give the cause alone.

namespace oneflow::detail {

using Bytes = std::span<const uint8_t>;

/// EXIF numbers the eight ways to lay an image from 1, which is upright.
inline constexpr int kUpright = 1;

struct Decoded {
  Pixels pixels;
  int orientation;  ///< kUpright unless the options ask for EXIF.
};

/// Says which part of an image of that size is wanted.
using WindowChoice = std::function<Window(Size2d)>;

/// The part that `choose` picks, once the image is upright; all of it if that is empty. As little else as possible is
/// decoded. The IoError names the path.
Pixels read_pixels(const std::filesystem::path& path, const data::DecodeOptions& options, const WindowChoice& choose);

/// An upright image comes back cropped as `choose` says, and any other whole.
Decoded decode_jpeg(Bytes bytes, const data::DecodeOptions& options, const WindowChoice& choose);
Decoded decode_png(Bytes bytes, const data::DecodeOptions& options);

/// Refuses the size that a header states, if it is over the limits.
void require_decodable(Size2d size, const data::DecodeOptions& options);

/// The orientation in an EXIF block, given from its TIFF header on. kUpright if it has none that is valid.
int exif_orientation(Bytes tiff);

/// Flips and turns `pixels` that lie as `orientation` says.
Pixels turn_upright(const Pixels& pixels, int orientation);

}  // namespace oneflow::detail
