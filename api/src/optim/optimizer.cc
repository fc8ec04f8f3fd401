#include "oneflow/api/optim/optimizer.h"

#include "optim/state.h"

namespace oneflow::optim {

Optimizer::Optimizer(double lr) : rate_(std::make_shared<detail::LearningRate>(detail::LearningRate{lr})) {}

void Optimizer::set_lr(double lr) {
  detail::require_not_negative("set_lr: lr", lr);
  rate_->current = lr;
}

}  // namespace oneflow::optim
