#include "oneflow/kernels/optim.h"

#include "cpu/strided_loop.h"
#include "cpu/tables.h"
#include "oneflow/core/internal/simd.h"
#include "oneflow/core/internal/visit_dtype.h"

namespace oneflow::detail::cpu {
namespace {

template <class T>
class SgdUpdate {
 public:
  SgdUpdate(const SgdParams& params, const SgdOperands& operands)
      : lr_(static_cast<Real>(params.lr)),
        momentum_(static_cast<Real>(params.momentum)),
        kept_(static_cast<Real>(1 - params.dampening)),
        weight_decay_(static_cast<Real>(params.weight_decay)),
        nesterov_(params.nesterov),
        has_velocity_(operands.velocity != nullptr),
        is_first_step_(operands.is_first_step) {}

  [[gnu::always_inline]] void operator()(T& parameter, T grad, T& velocity) const {
    const Real value = parameter;
    Real step = grad;
    if (weight_decay_ != 0) step += weight_decay_ * value;
    if (has_velocity_) {
      const Real moved = is_first_step_ ? step : momentum_ * static_cast<Real>(velocity) + kept_ * step;
      velocity = T(moved);
      step = nesterov_ ? step + momentum_ * moved : moved;
    }
    parameter = T(value - lr_ * step);
  }

 private:
  using Real = Compute<T>;

  Real lr_;
  Real momentum_;
  Real kept_;
  Real weight_decay_;
  bool nesterov_;
  bool has_velocity_;
  bool is_first_step_;
};

template <class T>
void sgd_of(const SgdParams& params, const SgdOperands& operands) {
  const StridedLoop loop{*operands.parameter, *operands.grad, operands.velocity ? *operands.velocity : *operands.grad};
  loop.run_parallel([&](const StridedLoop::Pointers& at, int64_t length) {
    auto* parameter = reinterpret_cast<T*>(at[0]);
    const auto* grad = reinterpret_cast<const T*>(at[1]);
    auto* velocity = reinterpret_cast<T*>(at[2]);
    vectorized([&](auto) {
      const SgdUpdate<T> update(params, operands);
      if (loop.step(0) == 1 && loop.step(1) == 1 && loop.step(2) == 1) {
#pragma omp simd
        for (int64_t i = 0; i < length; ++i) update(parameter[i], grad[i], velocity[i]);
      } else {
        for (int64_t i = 0; i < length; ++i) {
          update(parameter[i * loop.step(0)], grad[i * loop.step(1)], velocity[i * loop.step(2)]);
        }
      }
    });
  });
}

void sgd(const SgdParams& params, std::span<const SgdOperands> all) {
  for (const SgdOperands& operands : all) {
    visit_floating(operands.parameter->dtype, [&]<class T>() { sgd_of<T>(params, operands); });
  }
}

}  // namespace

OptimKernels optim_kernels() { return {sgd}; }

}  // namespace oneflow::detail::cpu
