#include "oneflow/kernels/optim.h"

#include "cpu/strided_loop.h"
#include "cpu/tables.h"
#include "oneflow/core/internal/simd.h"
#include "oneflow/kernels/scalar/sgd.h"

namespace oneflow::detail::cpu {
namespace {

template <class T>
void sgd_of(const SgdParams& params, const SgdOperands& operands) {
  const StridedLoop loop{*operands.parameter, *operands.grad, operands.velocity ? *operands.velocity : *operands.grad};
  loop.run_parallel([&](const StridedLoop::Pointers& at, int64_t length) {
    auto* parameter = reinterpret_cast<T*>(at[0]);
    const auto* grad = reinterpret_cast<const T*>(at[1]);
    auto* velocity = reinterpret_cast<T*>(at[2]);
    vectorized([&](auto) {
      const scalar::SgdUpdate<T> update(params);
      const bool is_first_step = operands.is_first_step;
      if (loop.step(0) == 1 && loop.step(1) == 1 && loop.step(2) == 1) {
#pragma omp simd
        for (int64_t i = 0; i < length; ++i) update(parameter[i], grad[i], velocity[i], is_first_step);
      } else {
        for (int64_t i = 0; i < length; ++i) {
          update(parameter[i * loop.step(0)], grad[i * loop.step(1)], velocity[i * loop.step(2)], is_first_step);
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
