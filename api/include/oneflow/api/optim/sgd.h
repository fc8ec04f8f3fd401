#pragma once

#include <vector>

#include "oneflow/api/optim/optimizer.h"

namespace oneflow::optim {

struct SGDOptions {
  double lr = 1e-3;
  double momentum = 0;
  double dampening = 0;
  double weight_decay = 0;
  bool nesterov = false;
};

/// Stochastic gradient descent by PyTorch's formulas, in one fused pass over the parameters.
class ONEFLOW_API SGD : public Optimizer {
 public:
  /// Throws ValueError for no parameters, one that is repeated or no leaf, or an option out of range.
  explicit SGD(std::vector<Tensor> parameters, const SGDOptions& options = {});
  SGD(SGD&&) = default;
  SGD& operator=(SGD&&) = default;

  void step() override;
  void zero_grad() override;
  StateDict state_dict() const override;
  void load_state_dict(const StateDict& state) override;

 private:
  std::vector<Tensor> parameters_;
  std::vector<Tensor> momentum_buffers_;
  SGDOptions options_;  // But for its lr.
};

}  // namespace oneflow::optim
