#pragma once

#include <cstdint>
#include <vector>

#include "oneflow/functional/tensor.h"

// Ops that copy elements by position. Tensor has the ones that make views.

namespace oneflow {

/// Joins tensors along `dim`, promoting their dtypes. Throws ShapeError if their other sizes differ.
ONEFLOW_API Tensor cat(const std::vector<Tensor>& tensors, int64_t dim = 0);

/// For dim 1, out[i][j] = x[i][index[i][j]]. Throws IndexError for an index out of range.
ONEFLOW_API Tensor gather(const Tensor& x, int64_t dim, const Tensor& index);

/// The positions of `dim` that the 1-dim `index` names. Throws IndexError for one out of range.
ONEFLOW_API Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index);

}  // namespace oneflow
