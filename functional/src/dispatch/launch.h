#pragma once

#include "dispatch/functor.h"
#include "oneflow/core/internal/trace.h"

namespace oneflow::detail {

Work describe_launch(const Functor& functor, Device device, Locals in, Outputs out);

/// Every functor's kernels start here, in a profiler's view.
inline void launch_on(Device device, const Functor& functor, Inputs inputs, std::span<const Tensor> outputs) {
  const Kernels& kernels = kernels_for(device);
  traced([&] { return describe_launch(functor, device, Locals(inputs), Outputs(outputs)); },
         [&] { functor.launch(kernels, Locals(inputs), Outputs(outputs)); });
}

}  // namespace oneflow::detail
