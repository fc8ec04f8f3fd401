#include "functional/ops/spread.h"

#include "oneflow/api/distributed/ranks.h"

namespace oneflow::op_tests {
namespace {

std::vector<Sbp> possible_sbps(const Tensor& x) {
  std::vector<Sbp> sbps = {sbp::broadcast};
  if (x.dtype() != bool_) sbps.push_back(sbp::partial_sum);
  for (int dim = 0; dim < x.dim(); ++dim) sbps.push_back(sbp::split(dim));
  return sbps;
}

}  // namespace

SbpList random_sbps(const Tensor& x, const Placement& placement, std::minstd_rand& random) {
  const std::vector<Sbp> possible = possible_sbps(x);
  SbpList sbps;
  while (sbps.size() < placement.grid().size()) sbps.push_back(possible[random() % possible.size()]);
  return sbps;
}

std::vector<Spread> every_spread(Inputs inputs) {
  std::vector<Spread> spreads = {{}};
  for (size_t input = 0; input < inputs.size(); ++input) {
    size_t model = inputs.size() > 3 ? 0 : input;
    while (inputs[model].shape() != inputs[input].shape()) ++model;
    std::vector<Spread> longer;
    for (const Spread& spread : spreads) {
      for (const Sbp sbp : model < input ? std::vector{spread[model][0]} : possible_sbps(inputs[input])) {
        longer.emplace_back(spread).emplace_back(sbp);
      }
    }
    spreads = std::move(longer);
  }
  return spreads;
}

bool reads_values(const Op& op) { return op.name == "equal" || op.name.starts_with("allclose"); }

Tensor spread_out(const Tensor& whole, const SbpList& sbps, bool mixes_parts) {
  Tensor x = whole.sbp() == sbps ? whole.clone() : whole.to_global(sbps);
  const Placement placement = x.placement();
  int64_t index = placement.index_of(distributed::get_rank());
  if (index < 0 || !mixes_parts) return x;
  for (int axis = sbps.size() - 1; axis >= 0; index /= placement.grid()[axis--]) {
    const int64_t parts = placement.grid()[axis];
    if (sbps[axis].is_partial_sum()) x.to_local().add_(index % parts == 0 ? 3 * (1 - parts) : 3);
  }
  return x;
}

}  // namespace oneflow::op_tests
