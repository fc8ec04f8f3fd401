#pragma once

#include <random>

#include "functional/ops/op.h"

// Ways to spread a row's inputs over ranks.

namespace oneflow::op_tests {

/// The SBPs of each input.
using Spread = std::vector<SbpList>;

SbpList random_sbps(const Tensor& x, const Placement& placement, std::minstd_rand& random);

/// For one axis. Past three inputs there are too many, and those of one shape, which play alike, vary together.
std::vector<Spread> every_spread(Inputs inputs);

/// Whether the row's result is a value that it has read, as a local tensor.
bool reads_values(const Op& op);

/// A copy of the broadcast `whole`. With `mixes_parts`, those of a sum differ in size and sign, so that a false claim
/// of linearity shows. Otherwise one rank has the value and the others zero.
Tensor spread_out(const Tensor& whole, const SbpList& sbps, bool mixes_parts);

}  // namespace oneflow::op_tests
