#pragma once

#include <array>
#include <vector>

#include "oneflow/api/optim/optimizer.h"

namespace oneflow::optim {

/// Options of Adam.
struct AdamOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 0;
  bool decoupled_weight_decay = false;  ///< Shrinks the parameter, in place of adding to its gradient.
};

/// Adam by PyTorch's formulas, in one fused pass over the parameters.
class ONEFLOW_API Adam : public Optimizer {
 public:
  explicit Adam(std::vector<Tensor> parameters, const AdamOptions& options = {});
  template <class = void>  // A template, so that empty braces are not ambiguous.
  explicit Adam(const std::vector<ParamGroup>& groups, const AdamOptions& options = {})
      : Adam("Adam", groups, options) {}

  void step() override;
  StateDict state_dict() const override;
  void load_state_dict(const StateDict& state) override;

 protected:
  Adam(std::string_view name, const std::vector<ParamGroup>& groups, const AdamOptions& options);

 private:
  static constexpr StateNames kNames = {{"exp_avg", "exp_avg_sq"}, "step"};

  std::string_view name_;
  std::vector<AdamOptions> options_;  // Of each group, but for its lr.
};

/// Options of AdamW.
struct AdamWOptions {
  double lr = 1e-3;
  std::array<double, 2> betas = {0.9, 0.999};
  double eps = 1e-8;
  double weight_decay = 1e-2;
};

/// Adam with decoupled weight decay.
class ONEFLOW_API AdamW : public Adam {
 public:
  explicit AdamW(std::vector<Tensor> parameters, const AdamWOptions& options = {});
  template <class = void>
  explicit AdamW(const std::vector<ParamGroup>& groups, const AdamWOptions& options = {})
      : Adam("AdamW", groups, {options.lr, options.betas, options.eps, options.weight_decay, true}) {}
};

}  // namespace oneflow::optim
