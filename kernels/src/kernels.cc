#include "oneflow/kernels/kernels.h"

#include "cpu/tables.h"
#include "oneflow/core/internal/cpu_isa.h"

namespace oneflow::detail {
namespace {

Kernels cpu_kernels() {
  cpu_isa();  // A bad ONEFLOW_CPU_CAPABILITY must throw here, not later in a parallel region.
  return {cpu::elementwise_kernels(), cpu::index_kernels(),  cpu::linear_kernels(),
          cpu::norm_kernels(),        cpu::optim_kernels(),  cpu::pool_kernels(),
          cpu::random_kernels(),      cpu::reduce_kernels(), cpu::softmax_kernels()};
}

}  // namespace

const Kernels& kernels_for(Device device) {
  if (!device.is_cpu()) require_usable(device);
  static const Kernels cpu = cpu_kernels();
  return cpu;
}

}  // namespace oneflow::detail
