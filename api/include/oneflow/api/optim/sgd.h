#pragma once

#include <memory>
#include <vector>

#include "oneflow/functional/tensor.h"

namespace oneflow::optim {

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

/// Stochastic gradient descent by PyTorch's formulas, in one fused pass over the parameters.
class ONEFLOW_API SGD {
 public:
  /// Throws ValueError for no parameters, one that is repeated or no leaf, or an option out of range.
  explicit SGD(std::vector<Tensor> parameters, const SGDOptions& options = {});
  SGD(SGD&&) = default;
  SGD& operator=(SGD&&) = default;

  /// Updates the parameters that have a gradient.
  void step();
  /// Makes every parameter's grad() undefined.
  void zero_grad();

  double lr() const { return *lr_; }
  /// Throws ValueError unless it is finite and not negative.
  void set_lr(double lr);

 private:
  std::vector<Tensor> parameters_;
  std::vector<Tensor> momentum_buffers_;
  SGDOptions options_;
  std::shared_ptr<double> lr_;  // Shared with the graphs that have captured a step.
};

}  // namespace oneflow::optim
