#pragma once

#include <gtest/gtest.h>

#include "functional/ops/op.h"

namespace oneflow::op_tests {

/// An element may be off by `relative` times its own magnitude, or times `floor` if that is more. The default asks for
/// equality. NaN equals NaN, and integers are always compared exactly.
struct Tolerance {
  double relative = 0;
  double floor = 0;
  bool signed_zeros = false;
};

/// For values, or gradients, that were computed in `precision` and should be `expected`.
Tolerance value_tolerance(Accuracy accuracy, DType precision, const Tensor& expected);
Tolerance gradient_tolerance(DType precision, const Tensor& expected);

/// The least precise floating-point type among `tensors`; float64 if there is none.
DType precision_of(const Tensors& tensors);

/// Compares shapes and values. The dtypes may differ, so that `expected` need not be rounded.
testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance = {});

}  // namespace oneflow::op_tests
