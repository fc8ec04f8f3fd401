#pragma once

#include <string>

#include "oneflow/api/models/resnet.h"

namespace oneflow::tools {

/// The ResNet `name`, with the weights at `path` and as many classes as they have. Throws CheckpointError.
models::ResNet load_resnet(const std::string& name, const std::string& path);

}  // namespace oneflow::tools
