#include "functional/ops/op.h"
#include "oneflow/core/runtime.h"
#include "oneflow/functional/activation.h"
#include "oneflow/functional/binary.h"
#include "oneflow/functional/masking.h"
#include "oneflow/functional/reduce.h"
#include "oneflow/functional/sampling.h"

namespace oneflow::op_tests {
namespace {

// The smooth ones multiply the rounding of their argument by its size in the tails, as PyTorch's do.
Op activation(const char* name, Tensor (*call)(const Tensor&), Refusals refuses = {}) {
  return accumulated(name, [call](Inputs x) { return call(x[0]); }, std::move(refuses));
}

/// Twice x, provided that one seed drops the same elements of any tensor, in both directions.
Tensor dropped_and_restored(Inputs x) {
  manual_seed(1);
  const Tensor y = dropout(x[0]);
  manual_seed(1);
  return y + x[0] * (2 - dropout(ones_like(x[0])));
}

/// Only the largest element of each row has a chance.
Tensor certain_choice(Inputs x) {
  manual_seed(1);  // An expanded input has ties.
  if (!is_floating_point(x[0].dtype())) return multinomial(x[0], 1);
  return multinomial((x[0] == amax(x[0], -1, true)).to(x[0].dtype()), 2, true);
}

}  // namespace

Ops activation_ops() {
  using X = const Tensor&;
  const auto sample = [](int64_t count) { return [=](Inputs x) { multinomial(x[0], count); }; };
  return {
      activation("gelu", [](X x) { return gelu(x); }),
      activation("gelu/tanh", [](X x) { return gelu(x, GeluApproximation::tanh); }),
      activation("silu", silu),
      activation("mish", mish),
      exact("relu6", [](Inputs x) { return relu6(x[0]); }),
      activation("hardsigmoid", hardsigmoid),
      activation("hardswish", hardswish),
      activation("leaky_relu", [](X x) { return leaky_relu(x); }),
      activation("leaky_relu/slope", [](X x) { return leaky_relu(x, -0.25); }),
      activation("elu", [](X x) { return elu(x); }),
      activation("elu/alpha", [](X x) { return elu(x, 0.5); }),
      activation("softplus", [](X x) { return softplus(x); }),
      activation("softplus/beta", [](X x) { return softplus(x, -2); },
                 {refusal<ValueError>({{{2}}}, "beta", [](Inputs x) { softplus(x[0], 0); })}),
      exact("masked_fill", [](Inputs x) { return masked_fill(x[0], x[1], 2.5); },
            {refusal<DTypeError>({{{2}}, {{2}, uint8}}, "masked_fill: the mask must be bool"),
             refusal<ShapeError>({{{2}}, {{3}, bool_}}, "(3,)"),
             refusal<ValueError>({{{2}, int8}, {{2}, bool_}}, "300", [](Inputs x) { masked_fill(x[0], x[1], 300); })}),
      exact("clamp", [](Inputs x) { return clamp(x[0], 1, 2); },
            {refusal<ValueError>({{{2}}}, "clamp: give a min", [](Inputs x) { clamp(x[0], {}); })}),
      exact("clamp/min", [](Inputs x) { return clamp(x[0], -1.0); }),
      exact("clamp/max", [](Inputs x) { return clamp(x[0], {}, 1); }),
      exact("clamp/crossed", [](Inputs x) { return clamp(x[0], 1.5, 0.5); }),
      exact("tril", [](Inputs x) { return tril(x[0]); },
            {refusal<ShapeError>({{{3}}}, "tril: expected at least 2 dims")}),
      exact("tril/below", [](Inputs x) { return tril(x[0], -1); }),
      exact("triu", [](Inputs x) { return triu(x[0], 1); }),
      exact("dropout", dropped_and_restored,
            {refusal<ValueError>({{{2}}}, "dropout: the dropout probability is 1.5",
                                 [](Inputs x) { dropout(x[0], 1.5); })}),
      exact("dropout/all", [](Inputs x) { return dropout(x[0], 1); }),
      exact("multinomial", certain_choice,
            {refusal<ValueError>({{{2}, float32, -1}}, "negative", sample(1)),
             refusal<ValueError>({{{2}, float32, 0}}, "at least 1 positive", sample(1)),
             refusal<ValueError>({{{2}}}, "at least 3 positive", sample(3)),
             refusal<ValueError>({{{2}}}, "num_samples is 0", sample(0)),
             refusal<ShapeError>({{{1, 2, 3}}}, "(1, 2, 3)", sample(1))}),
  };
}

}  // namespace oneflow::op_tests
