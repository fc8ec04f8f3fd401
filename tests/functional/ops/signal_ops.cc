#include "functional/ops/op.h"
#include "oneflow/functional/interpolate.h"
#include "oneflow/functional/linear.h"
#include "oneflow/functional/loss.h"

namespace oneflow::op_tests {
namespace {

using Call = std::function<Outputs(Inputs)>;

Call sliding(const Conv1dOptions& options) {
  return [=](Inputs x) { return conv1d(x[0], x[1], optional_input(x, 2), options); };
}

Call transposed(const ConvTranspose2dOptions& options) {
  return [=](Inputs x) { return conv_transpose2d(x[0], x[1], optional_input(x, 2), options); };
}

Call resized(const InterpolateOptions& options) {
  return [=](Inputs x) { return interpolate(x[0], options); };
}

Call binary_entropy(Reduction reduction) {
  return [=](Inputs x) { return binary_cross_entropy(x[0], x[1], {optional_input(x, 2), reduction}); };
}

Call logit_entropy(Reduction reduction) {
  return [=](Inputs x) {
    return binary_cross_entropy_with_logits(x[0], x[1], {optional_input(x, 2), reduction, optional_input(x, 3)});
  };
}

}  // namespace

Ops signal_ops() {
  using enum InterpolateMode;
  const Filled image{{1, 2, 4, 4}};
  const Filled kernel{{2, 2, 3, 3}};
  const Filled pair{{2}};
  return {
      accumulated("conv1d", sliding({}),
                  {refusal<ShapeError>({image, kernel}, "conv1d: expected an input of shape (N, C, L)")}),
      accumulated("conv1d/options", sliding({.stride = 2, .padding = 1, .dilation = 3, .groups = 2})),
      accumulated("conv_transpose2d", transposed({}),
                  {refusal<ShapeError>({image, {{3, 2, 3, 3}}}, "(3, 2, 3, 3)"),
                   refusal<ShapeError>({image, kernel, {{3}}}, "a bias of shape (3,)"),
                   refusal<ShapeError>({image, kernel}, "leaves nothing", transposed({.padding = 3})),
                   refusal<DTypeError>({image, {{2, 2, 3, 3}, float64}}, "float64")}),
      accumulated("conv_transpose2d/strided",
                  transposed({.stride = {2, 3}, .padding = {1, 2}, .output_padding = {1, 2}}),
                  {refusal<ValueError>({image, kernel}, "output_padding", transposed({.output_padding = 1}))}),
      accumulated("conv_transpose2d/grouped", transposed({.groups = 2, .dilation = {2, 1}})),
      accumulated(
          "conv_transpose1d",
          [](Inputs x) { return conv_transpose1d(x[0], x[1], optional_input(x, 2), {.stride = 2, .padding = 1}); }),
      exact("interpolate", resized({.size = {5, 3}}),
            {refusal<ShapeError>({{{4, 4}}}, "(4, 4)"), refusal<ShapeError>({{{1, 1, 0, 4}}}, "no samples"),
             refusal<ValueError>({{{1, 1, 4}}}, "2 sizes or factors"),
             refusal<ValueError>({image}, "either a size or a scale_factor", resized({})),
             refusal<ValueError>({image}, "a size of 0", resized({.size = {0}})),
             refusal<ValueError>({image}, "align", resized({.size = {2}, .align_corners = true}))}),
      exact("interpolate/factor", resized({.scale_factor = {2.5}})),
      accumulated("interpolate/linear", resized({.size = {7}, .mode = linear}),
                  {refusal<ShapeError>({image}, "(1, 2, 4, 4)")}),
      accumulated("interpolate/bilinear", resized({.scale_factor = {1.5, 2.25}, .mode = bilinear})),
      accumulated("interpolate/corners", resized({.size = {1, 6}, .mode = bilinear, .align_corners = true})),
      accumulated("interpolate/bicubic", resized({.size = {13, 3}, .mode = bicubic})),
      accumulated("interpolate/bicubic_corners", resized({.size = {4, 9}, .mode = bicubic, .align_corners = true})),
      accumulated("mse_loss", [](Inputs x) { return mse_loss(x[0], x[1]); },
                  {refusal<ShapeError>({{{2, 1}}, pair},
                                       "mse_loss: an input of shape (2, 1) does not fit a target of shape (2,)")}),
      accumulated("mse_loss/none", [](Inputs x) { return mse_loss(x[0], x[1], Reduction::none); }),
      accumulated("l1_loss", [](Inputs x) { return l1_loss(x[0], x[1]); }),
      accumulated("l1_loss/sum", [](Inputs x) { return l1_loss(x[0], x[1], Reduction::sum); }),
      accumulated("binary_cross_entropy", binary_entropy(Reduction::mean),
                  {refusal<ValueError>({{{2}, float32, 2}, pair}, "not between 0 and 1"),
                   refusal<ShapeError>({pair, pair, {{2, 2}}}, "a weight of shape (2, 2)")}),
      accumulated("binary_cross_entropy/none", binary_entropy(Reduction::none)),
      accumulated("binary_cross_entropy_with_logits", logit_entropy(Reduction::mean),
                  {refusal<ShapeError>({pair, pair, pair, {{3}}}, "a pos_weight of shape (3,)")}),
      accumulated("binary_cross_entropy_with_logits/sum", logit_entropy(Reduction::sum)),
  };
}

}  // namespace oneflow::op_tests
