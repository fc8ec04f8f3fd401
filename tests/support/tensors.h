#pragma once

#include <gmock/gmock.h>

#include <vector>

#include "oneflow/functional/creation.h"
#include "support/expect.h"

namespace oneflow::testing {

using Values = std::vector<double>;

inline Values values(const Tensor& tensor) { return tensor.to_vector<double>(); }

/// A float32 leaf that requires grad.
inline Tensor leaf(const Literal& numbers) { return tensor(numbers, {.dtype = float32, .requires_grad = true}); }

inline auto near(const Values& expected, double tolerance) {
  return ::testing::Pointwise(::testing::DoubleNear(tolerance), expected);
}

}  // namespace oneflow::testing
