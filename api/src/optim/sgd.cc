#include "oneflow/api/optim/sgd.h"

#include <cmath>
#include <unordered_set>

#include "oneflow/functional/internal/optim.h"
#include "oneflow/functional/internal/tensor_impl.h"

namespace oneflow::optim {
namespace {

using detail::require;

void require_not_negative(std::string_view name, double value) {
  require<ValueError>(value >= 0 && std::isfinite(value), "SGD: {} is {}, but must be finite and not negative", name,
                      value);
}

}  // namespace

SGD::SGD(std::vector<Tensor> parameters, const SGDOptions& options)
    : parameters_(std::move(parameters)),
      momentum_buffers_(parameters_.size()),
      options_(options),
      lr_(std::make_shared<double>(options.lr)) {
  require_not_negative("lr", options.lr);
  require_not_negative("momentum", options.momentum);
  require_not_negative("dampening", options.dampening);
  require_not_negative("weight_decay", options.weight_decay);
  require<ValueError>(!options.nesterov || (options.momentum > 0 && options.dampening == 0),
                      "SGD: nesterov needs a momentum and no dampening");
  require<ValueError>(!parameters_.empty(), "SGD: there are no parameters to optimise");
  std::unordered_set<const detail::TensorImpl*> seen;
  for (const Tensor& parameter : parameters_) {
    const size_t position = seen.size();
    require<ValueError>(parameter.defined() && parameter.is_leaf(), "SGD: parameter {} is not a leaf tensor", position);
    require<ValueError>(seen.insert(&detail::impl_of(parameter)).second, "SGD: parameter {} is given twice", position);
  }
}

void SGD::step() {
  detail::sgd_step(parameters_, momentum_buffers_,
                   {lr_, options_.momentum, options_.dampening, options_.weight_decay, options_.nesterov});
}

void SGD::zero_grad() {
  for (const Tensor& parameter : parameters_) parameter.zero_grad();
}

void SGD::set_lr(double lr) {
  require_not_negative("lr", lr);
  *lr_ = lr;
}

}  // namespace oneflow::optim
