#include "nn/gradients.h"

#include "oneflow/functional/binary.h"

namespace oneflow::detail {

std::vector<Tensor> gradients_of(const std::vector<Tensor>& parameters) {
  std::vector<Tensor> gradients;
  for (const Tensor& parameter : parameters) {
    if (Tensor gradient = parameter.grad(); gradient.defined()) gradients.push_back(std::move(gradient));
  }
  return gradients;
}

Tensor total_over(const std::vector<Tensor>& gradients, const std::function<Tensor(const Tensor&)>& measure) {
  Tensor total;
  for (const Tensor& gradient : gradients) {
    const Tensor part = measure(gradient).full_tensor();
    total = total.defined() ? total + part.to(total.device()) : part;
  }
  return total;
}

}  // namespace oneflow::detail
