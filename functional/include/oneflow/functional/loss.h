#pragma once

#include <cstdint>

#include "oneflow/functional/tensor.h"

// From logits to probabilities and losses.

namespace oneflow {

/// Probabilities along `dim`. Throws DTypeError unless `x` is floating-point.
ONEFLOW_API Tensor softmax(const Tensor& x, int64_t dim);
ONEFLOW_API Tensor log_softmax(const Tensor& x, int64_t dim);

enum class Reduction : uint8_t { none, mean, sum };

struct CrossEntropyOptions {
  Tensor weight = {};           ///< One for each class. With labels, the mean divides by their total weight.
  int64_t ignore_index = -100;  ///< Samples with this label count for nothing.
  Reduction reduction = Reduction::mean;
  double label_smoothing = 0;
};

/// The loss of `logits` (N, C, ...) or (C) against integer labels (N, ...), or against probabilities of their own
/// shape. Throws IndexError for a label out of range.
ONEFLOW_API Tensor cross_entropy(const Tensor& logits, const Tensor& target, const CrossEntropyOptions& options = {});

}  // namespace oneflow
