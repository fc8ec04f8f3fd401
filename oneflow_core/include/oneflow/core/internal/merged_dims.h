#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "oneflow/core/internal/meta.h"

namespace oneflow::detail {

/// The dims over which tensors are walked together, innermost first, in the memory order of the first tensor. The
/// others expand to its shape. Dims that follow each other in all of them are merged, so dense tensors have one.
struct ONEFLOW_API MergedDims {
  static constexpr int kMaxOperands = 4;

  explicit MergedDims(std::span<const Meta* const> operands);

  int dims = 0;  ///< 0 for one element.
  std::array<int64_t, kMaxDims> sizes = {1, 1};
  std::array<std::array<int64_t, kMaxOperands>, kMaxDims> strides = {};  ///< In bytes, by dim and operand.
  std::array<int64_t, kMaxOperands> steps = {};                          ///< The innermost strides, in elements.
};

}  // namespace oneflow::detail
