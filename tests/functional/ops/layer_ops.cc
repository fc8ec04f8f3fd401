#include "functional/ops/op.h"
#include "oneflow/functional/linear.h"
#include "oneflow/functional/loss.h"
#include "oneflow/functional/norm.h"
#include "oneflow/functional/pooling.h"

namespace oneflow::op_tests {
namespace {

std::function<Outputs(Inputs)> conv(const Conv2dOptions& options) {
  return [=](Inputs x) { return conv2d(x[0], x[1], optional_input(x, 2), options); };
}

/// Inputs come as x, running mean, running variance, weight, bias, residual. The running statistics are outputs too.
Op norm(const char* name, bool fused, const BatchNormOptions& options, Refusals refuses = {}) {
  const auto call = [=](Inputs x) {
    const auto at = [&](size_t position) { return optional_input(x, position); };
    const Tensor y = fused ? batch_norm_add_relu(x[0], at(5), at(1), at(2), at(3), at(4), options)
                           : batch_norm(x[0], at(1), at(2), at(3), at(4), options);
    return x.size() < 3 ? Outputs(y) : Outputs{y, x[1].clone(), x[2].clone()};
  };
  Op op = accumulated(name, call, std::move(refuses));
  if (options.training) op.writes = {1, 2};
  return op;
}

Op max_pool(const char* name, Size2d kernel_size, const MaxPool2dOptions& options = {}, Refusals refuses = {}) {
  return {.name = name,
          .call = [=](Inputs x) { return max_pool2d(x[0], kernel_size, options); },
          .accuracy = Accuracy::exact,
          .refuses = std::move(refuses)};
}

Op avg_pool(const char* name, Size2d kernel_size, const AvgPool2dOptions& options = {}, Refusals refuses = {}) {
  return accumulated(name, [=](Inputs x) { return avg_pool2d(x[0], kernel_size, options); }, std::move(refuses));
}

Op adaptive(const char* name, Tensor (*pool)(const Tensor&, Size2d), Size2d size) {
  Op op = accumulated(name, [=](Inputs x) { return pool(x[0], size); },
                      {refusal<ShapeError>({{{4, 4}}}, "(4, 4)"), refusal<ShapeError>({{{1, 1, 0, 4}}}, "(1, 1, 0, 4)"),
                       refusal<ValueError>({{{1, 4, 4}}}, "-1", [=](Inputs x) { pool(x[0], -1); })});
  if (pool == adaptive_max_pool2d) op.accuracy = Accuracy::exact;
  return op;
}

/// A third input holds the weights of the classes.
std::function<Outputs(Inputs)> entropy(const CrossEntropyOptions& options) {
  return [=](Inputs x) {
    CrossEntropyOptions weighted = options;
    weighted.weight = optional_input(x, 2);
    return cross_entropy(x[0], x[1], weighted);
  };
}

}  // namespace

Ops linear_ops() {
  const Filled image{{1, 2, 4, 4}};
  const Filled kernel{{2, 2, 3, 3}};
  return {
      accumulated("matmul", [](Inputs x) { return matmul(x[0], x[1]); },
                  {refusal<ShapeError>({{{2, 3}}, {{4, 5}}}, "matmul: cannot multiply (2, 3) by (4, 5)"),
                   refusal<ShapeError>({{{3}}, {{4}}}, "(3,) by (4,)"), refusal<ShapeError>({{{}}, {{1}}}, "()"),
                   refusal<ShapeError>({{{2, 1, 1}}, {{3, 1, 1}}}, "matmul: "),
                   refusal<DTypeError>({{{1, 1}}, {{1, 1}, float64}}, "float64")}),
      accumulated("linear", [](Inputs x) { return linear(x[0], x[1], optional_input(x, 2)); },
                  {refusal<ShapeError>({{{2, 3}}, {{4, 5}}}, "(4, 5)"),
                   refusal<ShapeError>({{{2, 3}}, {{4, 3}}, {{3}}}, "(3,)"),
                   refusal<DTypeError>({{{2, 3}}, {{4, 3}}, {{4}, float64}}, "float64")}),
      accumulated("conv2d", conv({}),
                  {refusal<ShapeError>({{{4, 4}}, kernel}, "(4, 4)"), refusal<ShapeError>({image, {{2, 3}}}, "(2, 3)"),
                   refusal<ShapeError>({{{1, 3, 4, 4}}, kernel}, "(2, 2, 3, 3)"),
                   refusal<ShapeError>({{{1, 2, 2, 4}}, kernel}, "conv2d: "),
                   refusal<ShapeError>({image, kernel, {{3}}}, "(3,)"),
                   refusal<DTypeError>({image, {{2, 2, 3, 3}, bfloat16}}, "bfloat16")}),
      accumulated("conv2d/same", conv({.padding = 1}),
                  {refusal<ValueError>({image, kernel}, "padding", conv({.padding = -1}))}),
      accumulated("conv2d/strided", conv({.stride = {2, 3}, .padding = {1, 2}}),
                  {refusal<ValueError>({image, kernel}, "stride", conv({.stride = {1, 0}}))}),
      accumulated("conv2d/dilated", conv({.padding = {0, 1}, .dilation = {3, 2}}),
                  {refusal<ValueError>({image, kernel}, "dilation", conv({.dilation = 0})),
                   refusal<ShapeError>({image, kernel}, "conv2d: ")}),
      accumulated("conv2d/grouped", conv({.groups = 2}),
                  {refusal<ValueError>({image, kernel}, "groups", conv({.groups = 0})),
                   refusal<ShapeError>({image, {{3, 1, 3, 3}}}, "groups")}),
  };
}

Ops norm_ops() {
  const Filled each{{3}, float32, 2};
  return {
      norm("batch_norm/train", false, {.training = true},
           {refusal<ShapeError>({{{3}}}, "(3,)"), refusal<ShapeError>({{{4, 3}}, each, each, {{2}}}, "(2,)"),
            refusal<ShapeError>({{{4, 3}}, each, {{2}}}, "(2,)"), refusal<ValueError>({{{1, 3}}, each, each}, "(1, 3)"),
            refusal<DTypeError>({{{4, 3}}, each, each, each, {{3}, int64}}, "int64")}),
      norm("batch_norm/eval", false, {}, {refusal<ValueError>({{{4, 3}}}, "running")}),
      norm("batch_norm/options", false, {.training = true, .momentum = 0.75, .eps = 0.5}),
      norm("batch_norm_add_relu/train", true, {.training = true},
           {refusal<ShapeError>({{{4, 3}}, each, each, each, each, {{1, 3}}}, "(1, 3)"),
            refusal<DTypeError>({{{4, 3}}, each, each, each, each, {{4, 3}, float64}}, "float64")}),
      norm("batch_norm_add_relu/eval", true, {}),
      norm("batch_norm_add_relu/train_no_residual", true, {.training = true}),
      norm("batch_norm_add_relu/eval_no_residual", true, {}),
  };
}

Ops pooling_ops() {
  const Filled image{{1, 4, 4}};
  const Refusals bad_shapes = {refusal<ShapeError>({{{4, 4}}}, "(4, 4)"),
                               refusal<ShapeError>({{{1, 1, 4}}}, "pool2d: ")};
  return {
      max_pool("max_pool2d", 2, {}, bad_shapes),
      max_pool("max_pool2d/overlapping", 3, {.stride = 2, .padding = 1},
               {refusal<ValueError>({image}, "padding", max_pool("", 3, {.padding = 2}).call),
                refusal<ValueError>({image}, "stride", max_pool("", 3, {.stride = 0}).call),
                refusal<ValueError>({image}, "kernel", max_pool("", 0, {.stride = 1}).call)}),
      max_pool("max_pool2d/dilated", {2, 3}, {.stride = Size2d(1, 2), .padding = {0, 1}, .dilation = 2},
               {refusal<ValueError>({image}, "dilation", max_pool("", 2, {.dilation = 0}).call)}),
      max_pool("max_pool2d/ceil_mode", {2, 3}, {.stride = 2, .padding = {1, 0}, .ceil_mode = true}),
      avg_pool("avg_pool2d", 2, {}, bad_shapes),
      avg_pool("avg_pool2d/overlapping", 3, {.stride = 2, .padding = 1},
               {refusal<ValueError>({image}, "padding", avg_pool("", 3, {.padding = 2}).call)}),
      avg_pool("avg_pool2d/without_padding", {3, 2},
               {.stride = Size2d(1, 2), .padding = 1, .count_include_pad = false}),
      avg_pool("avg_pool2d/ceil_mode", {2, 3}, {.stride = 2, .padding = 1, .ceil_mode = true}),
      adaptive("adaptive_max_pool2d", adaptive_max_pool2d, {3, 2}),
      adaptive("adaptive_max_pool2d/enlarging", adaptive_max_pool2d, {6, 1}),
      adaptive("adaptive_avg_pool2d", adaptive_avg_pool2d, {3, 4}),
      adaptive("adaptive_avg_pool2d/enlarging", adaptive_avg_pool2d, {6, 1}),
      adaptive("adaptive_avg_pool2d/global", adaptive_avg_pool2d, 1),
  };
}

Ops loss_ops() {
  const Filled logits{{2, 3}};
  const Refusals no_channels = {refusal<IndexError>({{{2}}}, "softmax: dim 1 is out of range")};
  return {
      accumulated("softmax", [](Inputs x) { return softmax(x[0], -1); }),
      accumulated(
          "softmax/channels", [](Inputs x) { return softmax(x[0], 1); }, no_channels),
      accumulated("log_softmax", [](Inputs x) { return log_softmax(x[0], -1); }),
      accumulated(
          "log_softmax/channels", [](Inputs x) { return log_softmax(x[0], 1); }, no_channels),
      accumulated(
          "cross_entropy", entropy({}),
          {refusal<IndexError>({logits, {{2}, int64, 3}}, "3"), refusal<IndexError>({logits, {{2}, int64, -1}}, "-1"),
           refusal<ShapeError>({logits, {{3}, int64}}, "(3,)"), refusal<ShapeError>({logits, {{2, 2}}}, "(2, 2)"),
           refusal<ShapeError>({logits, {{2}, int64}, {{2}}}, "(2,)"),
           refusal<ShapeError>({{{}}, {{}, int64, 0}}, "()")}),
      accumulated("cross_entropy/sum", entropy({.reduction = Reduction::sum})),
      accumulated("cross_entropy/none", entropy({.reduction = Reduction::none})),
      accumulated("cross_entropy/ignore_index", entropy({.ignore_index = 1}),
                  {refusal<IndexError>({logits, {{2}, int64, -100}}, "-100")}),
      accumulated("cross_entropy/smoothed", entropy({.label_smoothing = 0.25}),
                  {refusal<ValueError>({logits, {{2}, int64}}, "1.5", entropy({.label_smoothing = 1.5}))}),
      accumulated("cross_entropy/smoothed_none", entropy({.reduction = Reduction::none, .label_smoothing = 0.25})),
  };
}

}  // namespace oneflow::op_tests
