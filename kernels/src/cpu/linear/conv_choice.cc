#include "cpu/linear/conv_choice.h"

#include <cstdlib>

#include "cpu/linear/conv.h"
#include "cpu/linear/microkernels.h"
#include "cpu/linear/winograd_tiles.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail::cpu {
namespace {

// In narrow layers, finding and copying windows outweighs multiplying them, and oneDNN's generated code does better.
bool direct_pays(const ConvShape& shape, ConvPass pass) {
  constexpr int64_t kWide = 32;
  if (shape.out_channels < kWide) return false;
  // A large window on few channels still makes a wide weight gradient.
  return shape.in_channels >= kWide || (pass == ConvPass::weight_grad && shape.taps() * shape.in_channels >= 4 * kWide);
}

// Costs are in multiplications for each pair of channels.
bool winograd_pays(const ConvShape& shape, ConvPass pass, double direct_speed) {
  // For one value of one plane.
  constexpr double kPixelTransform = 8;
  const double weight_transform = pass == ConvPass::weight_grad ? 14 : 8;
  constexpr double kWeightPacking = 4;  // For one tap, in the direct algorithm.
  const auto tiles = static_cast<double>(winograd::tile_count(shape.batch, shape.y, shape.x));
  const double per_tile = 1 + kPixelTransform / static_cast<double>(shape.in_channels) +
                          kPixelTransform / static_cast<double>(shape.out_channels);
  return winograd::kPlanes * (tiles * per_tile + weight_transform) <
         9 * (static_cast<double>(shape.out_pixels()) + kWeightPacking) / direct_speed;
}

template <class T>
ConvKind choose(const ConvShape& shape, ConvPass pass, ConvKind limit, double direct_speed) {
  if (limit >= ConvKind::winograd && WinogradConv<T>::takes(shape) && winograd_pays(shape, pass, direct_speed)) {
    return ConvKind::winograd;
  }
  if (limit >= ConvKind::direct && DirectConv<T>::takes(shape) && direct_pays(shape, pass)) return ConvKind::direct;
  return ConvKind::onednn;
}

}  // namespace

ConvKind parse_conv_limit(std::string_view value) {
  if (value.empty() || value == "auto") return ConvKind::winograd;
  if (value == "direct") return ConvKind::direct;
  require<ValueError>(value == "onednn", R"(ONEFLOW_CPU_CONV is "{}": expected auto, direct or onednn)", value);
  return ConvKind::onednn;
}

ConvKind conv_limit() {
  static const ConvKind limit = [] {
    const char* value = std::getenv("ONEFLOW_CPU_CONV");
    const ConvKind allowed = parse_conv_limit(value ? value : "");
    return native_microkernels() ? allowed : ConvKind::onednn;
  }();
  return limit;
}

ConvKind choose_conv(const ConvShape& shape, ConvPass pass, ConvKind limit) {
  return choose<float>(shape, pass, limit, 1);
}

ConvKind choose_bfloat16_conv(const ConvShape& shape, ConvPass pass, ConvKind limit) {
  constexpr double kDirectSpeed = 2.3;  // Measured on Zen 4.
  return choose<BFloat16>(shape, pass, limit, kDirectSpeed);
}

}  // namespace oneflow::detail::cpu
