#pragma once

#include "oneflow/kernels/kernels.h"

namespace oneflow::detail {

struct GpuCollectives;

/// What the CUDA back end fills in.
struct GpuTables {
  Kernels kernels;
  /// As in transfer.h, where one of the two at least is on a GPU.
  void (*transfer)(const LocalTensor& source, const LocalTensor& target, bool non_blocking);
  const GpuCollectives* collectives;
};

}  // namespace oneflow::detail
