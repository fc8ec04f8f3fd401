#pragma once

#include <string>

#include "oneflow/core/device.h"

namespace oneflow::tools {

/// The device that a --device flag names; "auto" is the GPU if there is one. Throws DeviceError.
Device choose_device(const std::string& name);

}  // namespace oneflow::tools
