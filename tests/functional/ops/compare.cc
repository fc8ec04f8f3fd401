#include "functional/ops/compare.h"

#include <algorithm>
#include <cmath>

namespace oneflow::op_tests {
namespace {

/// The gap between 1 and the next value. For float64 it is the table's, which keeps 13 digits.
double epsilon(DType dtype) {
  return dtype == bfloat16 ? 0x1p-7 : dtype == float16 ? 0x1p-10 : dtype == float32 ? 0x1p-23 : 0x1p-42;
}

double smallest_normal(DType dtype) { return dtype == float16 ? 0x1p-14 : dtype == float64 ? 0x1p-1022 : 0x1p-126; }

/// The size of the terms that went into an element, which may have cancelled. Inputs are of order 1; in a large tensor
/// the other elements are a tighter guide, as for the gradient of a mean.
double typical_magnitude(const Tensor& expected, DType precision) {
  double squares = 0;
  for (const double value : expected.to_vector<double>()) squares += std::isfinite(value) ? value * value : 0;
  const double root_mean_square = std::sqrt(squares / static_cast<double>(std::max<int64_t>(expected.numel(), 1)));
  return std::max(root_mean_square, expected.numel() < 1000 ? 1 : smallest_normal(precision));
}

bool is_within(double actual, double expected, const Tolerance& tolerance) {
  if (actual == expected) return !tolerance.signed_zeros || std::signbit(actual) == std::signbit(expected);
  if (!std::isfinite(expected)) return std::isnan(actual) && std::isnan(expected);
  return std::abs(actual - expected) <= tolerance.relative * std::max(std::abs(expected), tolerance.floor);
}

template <class T, class Matches>
testing::AssertionResult all_match(const Tensor& actual, const Tensor& expected, const Matches& matches) {
  const std::vector<T> found = actual.to_vector<T>();
  const std::vector<T> wanted = expected.to_vector<T>();
  testing::Message examples;
  int64_t wrong = 0;
  for (size_t i = 0; i < found.size(); ++i) {
    if (!matches(found[i], wanted[i]) && ++wrong <= 4) {
      examples << "\n  element " << i << " is " << found[i] << ", not " << wanted[i];
    }
  }
  if (wrong == 0) return testing::AssertionSuccess();
  return testing::AssertionFailure() << wrong << " of " << found.size() << " elements differ:" << examples;
}

}  // namespace

// 16-bit values are computed in float32 and rounded once, or twice where one op feeds another. Their gradients go
// through up to 8 roundings of half an epsilon. Wider types also show the error of libm and of long sums.

Tolerance value_tolerance(Accuracy accuracy, DType precision, const Tensor& expected) {
  const bool half = itemsize(precision) == 2;
  if (accuracy == Accuracy::exact) return {};
  if (accuracy == Accuracy::elementwise) return {(half ? 1 : 4) * epsilon(precision), smallest_normal(precision)};
  return {(half ? 2 : 16) * epsilon(precision), typical_magnitude(expected, precision)};
}

Tolerance gradient_tolerance(DType precision, const Tensor& expected) {
  return {(itemsize(precision) == 2 ? 4 : 16) * epsilon(precision), typical_magnitude(expected, precision)};
}

DType precision_of(const Tensors& tensors) {
  DType precision = float64;
  for (const Tensor& x : tensors) {
    if (is_floating_point(x.dtype()) && epsilon(x.dtype()) > epsilon(precision)) precision = x.dtype();
  }
  return precision;
}

testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, const Tolerance& tolerance) {
  if (!actual.defined()) return testing::AssertionFailure() << "the tensor is undefined";
  if (actual.shape() != expected.shape()) {
    return testing::AssertionFailure() << "the shape is " << actual.shape() << ", not " << expected.shape();
  }
  if (!is_floating_point(expected.dtype())) return all_match<int64_t>(actual, expected, std::equal_to<>());
  return all_match<double>(actual, expected, [&](double a, double b) { return is_within(a, b, tolerance); });
}

}  // namespace oneflow::op_tests
