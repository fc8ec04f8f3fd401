#pragma once

#include "run.h"

namespace oneflow::tools {

/// The losses and the accuracy by epoch, as an SVG image.
std::string curves_svg(const std::vector<EpochResult>& history);

}  // namespace oneflow::tools
