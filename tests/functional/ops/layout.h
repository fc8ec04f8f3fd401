#pragma once

#include <string_view>

#include "oneflow/functional/tensor.h"

namespace oneflow::op_tests {

/// A way to hold the same values in memory.
struct Layout {
  std::string_view name;
  /// A copy that gradients flow through. The gaps hold a value that spoils the result of an op that reads them.
  Tensor (*copy)(const Tensor& x);
};

Tensor strided(const Tensor& x);
Tensor transposed(const Tensor& x);
Tensor offset(const Tensor& x);
Tensor channels_last(const Tensor& x);

inline constexpr Layout kLayouts[] = {
    {"strided", strided}, {"transposed", transposed}, {"offset", offset}, {"channels-last", channels_last}};

/// The first position of `dim`, repeated along it with a stride of 0. A tensor without one is left as it is.
Tensor expanded(const Tensor& x, int64_t dim);

/// `copy` as a leaf that requires grad if `original` does.
Tensor as_leaf(const Tensor& copy, const Tensor& original);

}  // namespace oneflow::op_tests
