#pragma once

#include <vector>

#include "oneflow/api/optim/optimizer.h"

namespace oneflow::optim {

/// Options of SGD.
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
  explicit SGD(std::vector<Tensor> parameters, const SGDOptions& options = {});
  template <class = void>  // A template, so that empty braces are not ambiguous.
  explicit SGD(const std::vector<ParamGroup>& groups, const SGDOptions& options = {}) : SGD("SGD", groups, options) {}

  void step() override;
  StateDict state_dict() const override;
  void load_state_dict(const StateDict& state) override;

 private:
  static constexpr StateNames kNames = {{"momentum_buffer", ""}, ""};

  SGD(std::string_view name, const std::vector<ParamGroup>& groups, const SGDOptions& options);

  std::vector<SGDOptions> options_;  // Of each group, but for its lr.
};

}  // namespace oneflow::optim
