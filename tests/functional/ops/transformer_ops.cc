#include "functional/ops/op.h"
#include "oneflow/functional/attention.h"
#include "oneflow/functional/linear.h"
#include "oneflow/functional/norm.h"

namespace oneflow::op_tests {
namespace {

/// A fourth input is the mask.
std::function<Outputs(Inputs)> attention(const AttentionOptions& options = {}) {
  return [=](Inputs x) {
    AttentionOptions masked = options;
    masked.attn_mask = optional_input(x, 3);
    return scaled_dot_product_attention(x[0], x[1], x[2], masked);
  };
}

std::function<Outputs(Inputs)> equation(const char* text) {
  return [=](Inputs x) { return einsum(text, x); };
}

}  // namespace

Ops transformer_ops() {
  const Filled matrix{{2, 3}};
  const std::string name = "scaled_dot_product_attention";
  const auto over_three = [](Inputs x) { layer_norm(x[0], {3}, optional_input(x, 1), optional_input(x, 2)); };
  return {
      accumulated(name, attention(),
                  {refusal<ShapeError>({matrix, {{2, 4}}, matrix}, "(2, 3), (2, 4) and (2, 3)"),
                   refusal<ShapeError>({matrix, matrix, {{3, 3}}}, "(3, 3)"),
                   refusal<ShapeError>({{{3}}, matrix, matrix}, "(3,)"),
                   refusal<ShapeError>({{{2, 1, 1}}, {{3, 1, 1}}, {{3, 1, 1}}}, name + ": "),
                   refusal<DTypeError>({matrix, matrix, {{2, 3}, float64}}, "float64"),
                   refusal<ValueError>({matrix, matrix, matrix}, "-1", attention({.dropout_p = -1}))}),
      accumulated(name + "/causal", attention({.is_causal = true, .scale = 0.75})),
      accumulated(name + "/masked", attention(),
                  {refusal<ShapeError>({matrix, matrix, matrix, {{2, 2, 2}}}, "a mask of shape (2, 2, 2)"),
                   refusal<DTypeError>({matrix, matrix, matrix, {{2, 2}, int64}}, "int64")}),
      accumulated(name + "/masked_causal", attention({.is_causal = true, .scale = -0.5})),
      accumulated(
          "einsum", equation("bij,bkj->bik"),
          {refusal<ShapeError>({matrix, matrix}, "einsum: 'bij' does not fit an operand of shape (2, 3)"),
           refusal<ShapeError>({matrix, matrix}, "named 'j' have sizes 3 and 2", equation("ij,jk")),
           refusal<ValueError>({matrix}, "names 2 operands"), refusal<ValueError>({}, "there are 0", equation("")),
           refusal<ValueError>({matrix}, "only letters", equation("i1")),
           refusal<ValueError>({matrix}, "one ellipsis", equation("......")),
           refusal<ValueError>({matrix}, "'k' must come once", equation("ij->k")),
           refusal<ValueError>({matrix}, "'i' must come once", equation("ij->ii"))}),
      accumulated("einsum/implicit", equation("...bA, Ac")),
      accumulated("einsum/three", equation("i,ij,jk->k")),
      accumulated("einsum/outer", equation("...i,...j->j...i")),
      accumulated("einsum/trace", equation("iij->j"), {refusal<ShapeError>({{{2, 3, 1}}}, "named 'i'")}),
      accumulated(
          "layer_norm",
          [](Inputs x) { return layer_norm(x[0], {x[0].size(-1)}, optional_input(x, 1), optional_input(x, 2)); },
          {refusal<ShapeError>({{{3, 2}}}, "(3, 2) does not end in the normalized shape (3,)", over_three),
           refusal<ShapeError>({{{}}}, "()", over_three),
           refusal<ShapeError>({matrix, {{3}}, {{2}}}, "the bias has shape (2,)"),
           refusal<DTypeError>({matrix, {{3}, int64}}, "int64"),
           refusal<ValueError>({matrix}, "eps", [](Inputs x) { layer_norm(x[0], {3}, {}, {}, -1); })}),
      accumulated("layer_norm/dims",
                  [](Inputs x) {
                    return layer_norm(x[0], {x[0].size(-2), x[0].size(-1)}, optional_input(x, 1), optional_input(x, 2),
                                      0.5);
                  }),
      accumulated("rms_norm", [](Inputs x) { return rms_norm(x[0], {x[0].size(-1)}, optional_input(x, 1), 0.25); }),
      accumulated("group_norm",
                  [](Inputs x) { return group_norm(x[0], 2, optional_input(x, 1), optional_input(x, 2)); },
                  {refusal<ShapeError>({matrix}, "cannot be split into 2 groups"), refusal<ShapeError>({{{2}}}, "(2,)"),
                   refusal<ShapeError>({{{2, 4}}, {{2}}}, "the weight has shape (2,)"),
                   refusal<ValueError>({matrix}, "num_groups is 0", [](Inputs x) { group_norm(x[0], 0); })}),
  };
}

}  // namespace oneflow::op_tests
