#include "oneflow/api/optim/sgd.h"

#include <numeric>
#include <unordered_set>

#include "nn/restore.h"
#include "oneflow/functional/autograd.h"
#include "oneflow/functional/creation.h"
#include "oneflow/functional/internal/optim.h"
#include "oneflow/functional/internal/tensor_impl.h"
#include "optim/state.h"

namespace oneflow::optim {
namespace {

using detail::require;
using detail::require_not_negative;

void check(const SGDOptions& options) {
  require_not_negative("lr", options.lr);
  require_not_negative("momentum", options.momentum);
  require_not_negative("dampening", options.dampening);
  require_not_negative("weight_decay", options.weight_decay);
  require<ValueError>(!options.nesterov || (options.momentum > 0 && options.dampening == 0),
                      "nesterov needs a momentum and no dampening");
}

struct SavedState {
  SGDOptions options;
  std::optional<double> initial_lr = {};
  std::vector<Tensor> buffers = {};
};

SavedState parse_state(const StateDict& state, const std::vector<Tensor>& parameters) {
  require<ValueError>(!state.metadata().contains("param_groups.1.lr"), "it has several parameter groups");
  const StateDict group = state.nested("param_groups.0");
  const auto has = [&](const char* name) { return group.contains(name) || group.metadata().contains(name); };
  require<ValueError>(has("momentum") && has("dampening"), "it is another optimiser's");
  require<ValueError>(!has("maximize") || !group.flag("maximize"), "it has maximize=True");
  SavedState saved = {{group.number("lr"), group.number("momentum"), group.number("dampening"),
                       group.number("weight_decay"), has("nesterov") && group.flag("nesterov")}};
  check(saved.options);
  if (has("initial_lr")) require_not_negative("initial_lr", saved.initial_lr.emplace(group.number("initial_lr")));

  const std::vector<int64_t> ids = detail::integer_list(group, "params");
  require<ValueError>(ids.size() == parameters.size(), "it is for {} parameters, not {}", ids.size(),
                      parameters.size());
  saved.buffers.resize(ids.size());
  for (size_t position = 0; position < ids.size(); ++position) {
    const std::string name = fmt::format("state.{}.momentum_buffer", ids[position]);
    if (!state.contains(name)) continue;  // That parameter has had no gradient yet.
    saved.buffers[position] = state.at(name);
    require<ValueError>(state.at(name).shape() == parameters[position].shape(),
                        "{} has shape {}, but parameter {} has {}", name, state.at(name).shape(), position,
                        parameters[position].shape());
  }
  return saved;
}

}  // namespace

SGD::SGD(std::vector<Tensor> parameters, const SGDOptions& options)
    : Optimizer(options.lr),
      parameters_(std::move(parameters)),
      momentum_buffers_(parameters_.size()),
      options_(options) {
  detail::in_context("SGD", [&] { check(options); });
  require<ValueError>(!parameters_.empty(), "SGD: there are no parameters to optimise");
  std::unordered_set<const detail::TensorImpl*> seen;
  for (const Tensor& parameter : parameters_) {
    const size_t position = seen.size();
    require<ValueError>(parameter.defined() && parameter.is_leaf(), "SGD: parameter {} is not a leaf tensor", position);
    require<ValueError>(seen.insert(&detail::impl_of(parameter)).second, "SGD: parameter {} is given twice", position);
  }
}

void SGD::step() {
  detail::sgd_step(
      parameters_, momentum_buffers_,
      {{rate(), &rate()->current}, options_.momentum, options_.dampening, options_.weight_decay, options_.nesterov});
}

void SGD::zero_grad() {
  for (const Tensor& parameter : parameters_) parameter.zero_grad();
}

StateDict SGD::state_dict() const {
  StateDict buffers;
  for (size_t position = 0; position < parameters_.size(); ++position) {
    if (!momentum_buffers_[position].defined()) continue;
    buffers[fmt::format("{}.momentum_buffer", position)] = momentum_buffers_[position];
    buffers.nesting()[std::to_string(position)] = Container::dict;
  }
  StateDict group;
  group.metadata() = {{"lr", lr()},
                      {"momentum", options_.momentum},
                      {"dampening", options_.dampening},
                      {"weight_decay", options_.weight_decay},
                      {"nesterov", options_.nesterov},
                      {"maximize", false}};
  if (const std::optional<double> initial = rate()->initial) group.metadata()["initial_lr"] = *initial;
  std::vector<int64_t> ids(parameters_.size());
  std::iota(ids.begin(), ids.end(), 0);
  detail::put_list(group, "params", ids);

  StateDict state;
  state.nest("state", buffers, Container::numbered);
  state.nest("param_groups.0", group);
  state.nesting()["param_groups"] = Container::list;
  return state;
}

void SGD::load_state_dict(const StateDict& state) {
  SavedState saved = detail::checking_state("SGD", [&] { return parse_state(state, parameters_); });
  const NoGrad no_grad;
  for (size_t position = 0; position < parameters_.size(); ++position) {
    Tensor& buffer = saved.buffers[position];
    if (!buffer.defined()) continue;
    const Tensor own = empty_like(parameters_[position]);
    detail::restore(own, buffer);
    buffer = own;
  }
  momentum_buffers_ = std::move(saved.buffers);
  options_ = saved.options;
  *rate() = {saved.options.lr, saved.initial_lr};
}

}  // namespace oneflow::optim
