#pragma once

#include <string>

#include "oneflow/kernels/collectives.h"

namespace oneflow::detail::gpu {

#ifdef ONEFLOW_HAS_NCCL
const GpuCollectives* nccl_collectives();
std::string nccl_version();
#else
inline const GpuCollectives* nccl_collectives() { return nullptr; }
inline std::string nccl_version() { return "not built in, so collectives go through the host"; }
#endif

}  // namespace oneflow::detail::gpu
