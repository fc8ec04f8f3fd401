#pragma once

#include "data/pixels.h"
#include "oneflow/api/data/transforms.h"

namespace oneflow::detail {

/// Fills `output` with the part from (`top`, `left`) on of what `source` would be if scaled to `scaled`. The rest is
/// never computed, so `scaled` may be huge. It runs on the calling thread: images are the unit of parallel work.
void resample(const Pixels& source, Size2d scaled, int64_t top, int64_t left, data::Interpolation interpolation,
              const Pixels& output);

}  // namespace oneflow::detail
