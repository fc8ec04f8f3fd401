#pragma once

#include <optional>

#include "dispatch/functor.h"

namespace oneflow::detail {

struct AttentionParams {
  double scale;
  double dropout_p;
  bool is_causal;
};

/// The operands of one rank, which share their leading dims, and are float32 or float64.
struct AttentionOperands {
  const LocalTensor& query;
  const LocalTensor& key;
  const LocalTensor& value;
  const LocalTensor* mask;  ///< With as many dims as the scores.
  const LocalTensor* draw;  ///< The key of the dropout.
  Shape whole_scores;       ///< The logical shape of the scores.
  Shape offset;             ///< Where this rank's scores start in it.
};

/// Contiguous, and of their operands' shapes.
struct AttentionGrads {
  const LocalTensor& query;
  const LocalTensor& key;
  const LocalTensor& value;
  const LocalTensor* mask;
};

// Both run on any device's kernels, a block of scores at a time. The gradient works out each block's weights again.
void attend(const Kernels& kernels, const AttentionParams& params, const AttentionOperands& in, const LocalTensor& out);
void attend_backward(const Kernels& kernels, const AttentionParams& params, const AttentionOperands& in,
                     const LocalTensor& dy, const AttentionGrads& grads);

}  // namespace oneflow::detail
