#pragma once

#include <map>
#include <string>

#include "oneflow/core/dtype.h"

namespace oneflow::tools {

/// What a --dtype flag for Autocast takes.
inline const std::map<std::string, DType> kPrecisions = {
    {"float32", float32}, {"bfloat16", bfloat16}, {"float16", float16}};

}  // namespace oneflow::tools
