#pragma once

#include <memory>
#include <optional>

#include "oneflow/api/io/state_dict.h"

namespace oneflow::detail {

/// Shared with schedulers and captured graphs, so that the optimiser can move.
struct LearningRate {
  double current;
  std::optional<double> initial = {};  ///< What it was when the first scheduler came.
};

}  // namespace oneflow::detail

namespace oneflow::optim {

/// What optimisers have in common. All of an optimiser's parameters are in one group.
class ONEFLOW_API Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Updates the parameters that have a gradient.
  virtual void step() = 0;
  /// Makes every parameter's grad() undefined.
  virtual void zero_grad() = 0;

  /// In PyTorch's layout, as in "state.0.momentum_buffer" and "param_groups.0.lr". The tensors are not copies.
  virtual StateDict state_dict() const = 0;
  /// Takes the options too. Throws CheckpointError for a state that does not fit, before changing anything.
  virtual void load_state_dict(const StateDict& state) = 0;

  double lr() const { return rate_->current; }
  /// Throws ValueError unless it is finite and not negative.
  void set_lr(double lr);

 protected:
  explicit Optimizer(double lr);
  Optimizer(Optimizer&&) = default;
  Optimizer& operator=(Optimizer&&) = default;

  const std::shared_ptr<detail::LearningRate>& rate() const { return rate_; }

 private:
  friend class LRScheduler;

  std::shared_ptr<detail::LearningRate> rate_;
};

}  // namespace oneflow::optim
