#pragma once

#include "oneflow/core/internal/visit_dtype.h"
#include "oneflow/kernels/optim.h"

namespace oneflow::detail::scalar {

/// The step of one element, for both devices.
template <class T>
struct SgdUpdate {
  using Real = Compute<T>;

  explicit SgdUpdate(const SgdParams& params)
      : lr(static_cast<Real>(*params.lr)),
        momentum(static_cast<Real>(params.momentum)),
        kept(static_cast<Real>(1 - params.dampening)),
        weight_decay(static_cast<Real>(params.weight_decay)),
        nesterov(params.nesterov),
        has_velocity(params.momentum != 0) {}

  [[gnu::always_inline]] ONEFLOW_HOST_DEVICE void operator()(T& parameter, T grad, T& velocity,
                                                             bool is_first_step) const {
    const Real value = parameter;
    Real step = grad;
    if (weight_decay != 0) step += weight_decay * value;
    if (has_velocity) {
      const Real moved = is_first_step ? step : momentum * static_cast<Real>(velocity) + kept * step;
      velocity = T(moved);
      step = nesterov ? step + momentum * moved : moved;
    }
    parameter = T(value - lr * step);
  }

  Real lr;
  Real momentum;
  Real kept;
  Real weight_decay;
  bool nesterov;
  bool has_velocity;
};

}  // namespace oneflow::detail::scalar
