#include "cpu/linear/conv_choice.h"

#include <cstdlib>

#include "cpu/linear/conv.h"
#include "cpu/linear/microkernels.h"
#include "cpu/linear/winograd_tiles.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail::cpu {
namespace {

// With fewer filters or shorter runs of adjacent inputs, vectors stay empty or gathering outweighs multiplying.
bool direct_pays(const ConvShape& shape) { return shape.out_channels >= 16 && shape.x.kernel * shape.in_channels >= 8; }

// Costs are in multiplications for each pair of channels.
bool winograd_pays(const ConvShape& shape) {
  constexpr double kTransformCost = 8;  // For one value of one plane.
  const auto tiles = static_cast<double>(winograd::tile_count(shape.batch, shape.y, shape.x));
  const double per_tile = 1 + kTransformCost / static_cast<double>(shape.in_channels) +
                          kTransformCost / static_cast<double>(shape.out_channels);
  return winograd::kPlanes * (tiles * per_tile + kTransformCost) < 9 * static_cast<double>(shape.out_pixels() + 4);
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

ConvKind choose_conv(const ConvShape& shape, ConvKind limit) {
  if (limit >= ConvKind::winograd && WinogradConv::takes(shape) && winograd_pays(shape)) return ConvKind::winograd;
  if (limit >= ConvKind::direct && DirectConv::takes(shape) && direct_pays(shape)) return ConvKind::direct;
  return ConvKind::onednn;
}

}  // namespace oneflow::detail::cpu
