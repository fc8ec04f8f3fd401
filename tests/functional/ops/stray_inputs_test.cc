// Every row on inputs of arbitrary shapes, dtypes and layouts. tests/random has arbitrary arguments, for fewer
// functors.

#include "functional/ops/harness.h"
#include "functional/ops/layout.h"
#include "oneflow/core/cuda.h"
#include "oneflow/core/runtime.h"
#include "support/dice.h"

namespace oneflow::op_tests {
namespace {

using oneflow::testing::Dice;

Tensor changed(const Tensor& x, Dice& dice) {
  Shape shape = x.shape();
  if (dice.one_in(2) && !shape.empty()) shape[dice.between(0, shape.size() - 1)] = dice.one_of({0, 1, 2, 3, 19});
  if (dice.one_in(4) && !shape.empty()) shape.erase(dice.between(0, shape.size() - 1));
  while (dice.one_in(4) && shape.size() < kMaxDims) shape.insert(dice.between(0, shape.size()), dice.between(0, 2));
  const DType dtype = dice.one_in(3) ? kDTypes[dice.between(0, std::size(kDTypes) - 1)] : x.dtype();
  std::vector<double> values(shape.numel());
  for (double& value : values) value = static_cast<double>(dice.between(1, 8)) / 4;
  return tensor(values.data(), float64, shape, {dtype, test_device()})
      .requires_grad_(x.requires_grad() && is_floating_point(dtype));
}

/// Nothing for an Error. Any other exception fails the test.
std::optional<Result> attempt(const Op& op, Inputs originals, const Rearrange& rearrange, Tensors& inputs) try {
  for (const Tensor& x : originals) inputs.push_back(as_leaf(rearrange(x.detach()), x));
  manual_seed(0);
  Result result = run(op, inputs);
  if (test_device().is_cuda()) cuda::synchronize(test_device());
  return result;
} catch (const Error&) {
  return std::nullopt;
}

OP_CHECK(StrayInputs, has(op, Kind::smooth) && !op.is_view) {
  const std::vector<Case> cases = cases_of(op, {Kind::smooth});
  for (uint64_t seed = 0; seed < (test_device().is_cpu() ? 40 : 4); ++seed) {
    Dice dice(seed);
    Tensors originals = cases[seed % cases.size()].make_inputs();
    std::string operands = "seed " + std::to_string(seed);
    for (Tensor& x : originals) {
      if (dice.one_in(std::ssize(originals))) x = changed(x, dice);
      operands += " " + to_string(x.dtype()) + to_string(x.shape());
    }
    SCOPED_TRACE(operands);
    Tensors dense;
    Tensors laid_out;
    const std::optional<Result> expected = attempt(op, originals, &Tensor::clone, dense);
    const std::optional<Result> actual = attempt(op, originals, kLayouts[seed % std::size(kLayouts)].copy, laid_out);
    ASSERT_EQ(actual.has_value(), expected.has_value());
    if (actual && expected) expect_result(op, laid_out, *actual, *expected);
  }
}

}  // namespace
}  // namespace oneflow::op_tests
