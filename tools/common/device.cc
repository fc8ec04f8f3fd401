#include "common/device.h"

#include "oneflow/core/cuda.h"
#include "oneflow/core/memory.h"

namespace oneflow::tools {

Device choose_device(const std::string& name) {
  const Device device = name == "auto" ? Device(cuda::is_available() ? "cuda" : "cpu") : Device(name);
  memory_stats(device);  // Throws now, with the reason, if the device cannot be used.
  return device;
}

}  // namespace oneflow::tools
