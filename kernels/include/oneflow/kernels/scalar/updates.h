#pragma once

#include <cmath>

#include "oneflow/core/internal/visit_dtype.h"
#include "oneflow/kernels/optim.h"

// An optimiser's step of one element, for both devices. begin() readies an update for one parameter.

namespace oneflow::detail::scalar {

template <class T>
struct SgdUpdate {
  using Real = Compute<T>;

  explicit SgdUpdate(const SgdParams& params)
      : momentum(static_cast<Real>(params.momentum)),
        kept(static_cast<Real>(1 - params.dampening)),
        weight_decay(static_cast<Real>(params.weight_decay)),
        nesterov(params.nesterov),
        has_velocity(params.momentum != 0) {}

  ONEFLOW_HOST_DEVICE void begin(double rate, float /*steps*/) { lr = static_cast<Real>(rate); }

  [[gnu::always_inline]] ONEFLOW_HOST_DEVICE void operator()(T& parameter, T grad, T& velocity, T& /*unused*/,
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

  Real lr = 0;
  Real momentum;
  Real kept;
  Real weight_decay;
  bool nesterov;
  bool has_velocity;
};

template <class T>
struct AdamUpdate {
  using Real = Compute<T>;

  explicit AdamUpdate(const AdamParams& params)
      : log_beta1(std::log(params.beta1)),
        log_beta2(std::log(params.beta2)),
        decoupled_decay(params.decouples_decay ? params.weight_decay : 0),
        coupled_decay(static_cast<Real>(params.decouples_decay ? 0 : params.weight_decay)),
        mean_share(static_cast<Real>(1 - params.beta1)),
        square_share(static_cast<Real>(1 - params.beta2)),
        beta2(static_cast<Real>(params.beta2)),
        eps(static_cast<Real>(params.eps)) {}

  // 1 - beta^steps cancels in the first steps, which expm1 does not.
  ONEFLOW_HOST_DEVICE void begin(double lr, float steps) {
    step_size = static_cast<Real>(lr) / -std::expm1(static_cast<Real>(log_beta1 * steps));
    square_correction = 1 / std::sqrt(-std::expm1(static_cast<Real>(log_beta2 * steps)));
    shrink = static_cast<Real>(1 - lr * decoupled_decay);
  }

  [[gnu::always_inline]] ONEFLOW_HOST_DEVICE void operator()(T& parameter, T grad, T& mean, T& square,
                                                             bool is_first_step) const {
    const Real value = parameter;
    const Real slope = static_cast<Real>(grad) + (coupled_decay != 0 ? coupled_decay * value : 0);
    const Real old_mean = is_first_step ? 0 : static_cast<Real>(mean);
    const Real old_square = is_first_step ? 0 : static_cast<Real>(square);
    const Real new_mean = old_mean + mean_share * (slope - old_mean);
    const Real new_square = beta2 * old_square + square_share * slope * slope;
    mean = T(new_mean);
    square = T(new_square);
    parameter = T(value * shrink - step_size * new_mean / (std::sqrt(new_square) * square_correction + eps));
  }

  double log_beta1;
  double log_beta2;
  double decoupled_decay;
  Real coupled_decay;
  Real mean_share;
  Real square_share;
  Real beta2;
  Real eps;
  Real step_size = 0;
  Real square_correction = 0;
  Real shrink = 0;
};

}  // namespace oneflow::detail::scalar
