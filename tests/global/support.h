#pragma once

#include <oneflow/oneflow.h>

#include "support/tensors.h"

namespace oneflow::testing {

inline constexpr Sbp kB = sbp::broadcast;
inline constexpr Sbp kP = sbp::partial_sum;
inline constexpr Sbp kS0 = sbp::split(0);
inline constexpr Sbp kS1 = sbp::split(1);

/// 0, 1, 2 and so on, in float32.
inline Tensor counting(const Shape& shape) { return arange(shape.numel(), {.dtype = float32}).view(shape); }

/// `whole` over all ranks.
inline Tensor spread(const Tensor& whole, Sbp sbp) { return distribute(whole, Placement::all(), sbp); }

/// The partial sum over all ranks of which this rank's part is `part`.
inline Tensor sum_of(const Tensor& part) { return part.to_global(Placement::all(), kP); }

/// The values of a tensor on any placement, on every rank.
inline Values whole(const Tensor& x) { return values(x.detach().full_tensor()); }

}  // namespace oneflow::testing
