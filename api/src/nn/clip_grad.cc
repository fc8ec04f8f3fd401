#include "oneflow/api/nn/clip_grad.h"

#include "nn/gradients.h"
#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/visit_dtype.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/creation.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/unary.h"

namespace oneflow::nn {

Tensor clip_grad_norm_(const std::vector<Tensor>& parameters, double max_norm) {
  detail::require<ValueError>(max_norm >= 0, "clip_grad_norm_: max_norm is {}, but cannot be negative", max_norm);
  const std::vector<Tensor> gradients = detail::gradients_of(parameters);
  if (gradients.empty()) return zeros({});
  Tensor norm = sqrt(detail::total_over(gradients, [](const Tensor& gradient) {
    return sum(square(gradient.to(detail::compute_dtype(gradient.dtype()))));
  }));
  // The factor stays a tensor where it can, so that a GPU's host need not wait.
  const Tensor factor = minimum(max_norm / (norm + 1e-6), 1);
  for (const Tensor& gradient : gradients) {
    gradient.is_global() ? gradient.mul_(factor.item<double>()) : gradient.mul_(factor.to(gradient.device()));
  }
  return norm;
}

void clip_grad_value_(const std::vector<Tensor>& parameters, double limit) {
  detail::require<ValueError>(limit >= 0, "clip_grad_value_: the limit is {}, but cannot be negative", limit);
  for (const Tensor& gradient : detail::gradients_of(parameters)) {
    gradient.copy_(minimum(maximum(gradient, -limit), limit));
  }
}

}  // namespace oneflow::nn
