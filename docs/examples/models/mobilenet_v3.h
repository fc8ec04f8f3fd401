// MobileNetV3-Large on the public API, with torchvision's key names.
#pragma once

#include <oneflow/oneflow.h>

namespace mobilenet {

namespace flow = oneflow;
namespace nn = oneflow::nn;
using flow::Tensor;

enum class Activation : uint8_t { none, relu, hardswish };

inline nn::Conv2d convolution(int64_t inputs, int64_t outputs, int64_t kernel, const nn::Conv2dOptions& options = {}) {
  nn::Conv2d conv(inputs, outputs, kernel, options);
  nn::init::kaiming_normal_(conv.weight, {.mode = nn::init::FanMode::fan_out});
  if (options.bias) nn::init::zeros_(conv.bias);
  return conv;
}

inline nn::Sequential conv_norm(int64_t inputs, int64_t outputs, Activation activation, int64_t kernel = 1,
                                int64_t stride = 1, int64_t groups = 1) {
  nn::Sequential layers(
      convolution(inputs, outputs, kernel, {.stride = stride, .padding = kernel / 2, .groups = groups, .bias = false}),
      nn::BatchNorm2d(outputs, {.eps = 1e-3, .momentum = 0.01}));
  if (activation == Activation::relu) layers.append(nn::ReLU());
  if (activation == Activation::hardswish) layers.append(nn::Hardswish());
  return layers;
}

/// Scales each channel by a gate that sees the mean of all of them.
class SqueezeExcitation : public nn::Module {
 public:
  SqueezeExcitation(int64_t channels, int64_t squeezed)
      : fc1_(add_module("fc1", convolution(channels, squeezed, 1))),
        fc2_(add_module("fc2", convolution(squeezed, channels, 1))) {}

  Tensor forward(const Tensor& x) override {
    return x * flow::hardsigmoid(fc2_(flow::relu(fc1_(flow::adaptive_avg_pool2d(x, 1)))));
  }

 private:
  nn::Conv2d& fc1_;
  nn::Conv2d& fc2_;
};

struct Stage {
  int64_t kernel;
  int64_t expanded;
  int64_t squeezed;  ///< 0 for no gate.
  int64_t outputs;
  int64_t stride;
  Activation activation;
};

/// Table 1 of Howard et al., "Searching for MobileNetV3" (2019).
inline constexpr Stage kStages[] = {
    {3, 16, 0, 16, 1, Activation::relu},          {3, 64, 0, 24, 2, Activation::relu},
    {3, 72, 0, 24, 1, Activation::relu},          {5, 72, 24, 40, 2, Activation::relu},
    {5, 120, 32, 40, 1, Activation::relu},        {5, 120, 32, 40, 1, Activation::relu},
    {3, 240, 0, 80, 2, Activation::hardswish},    {3, 200, 0, 80, 1, Activation::hardswish},
    {3, 184, 0, 80, 1, Activation::hardswish},    {3, 184, 0, 80, 1, Activation::hardswish},
    {3, 480, 120, 112, 1, Activation::hardswish}, {3, 672, 168, 112, 1, Activation::hardswish},
    {5, 672, 168, 160, 2, Activation::hardswish}, {5, 960, 240, 160, 1, Activation::hardswish},
    {5, 960, 240, 160, 1, Activation::hardswish}};

class InvertedResidual : public nn::Module {
 public:
  InvertedResidual(int64_t inputs, const Stage& stage) : has_shortcut_(stage.stride == 1 && inputs == stage.outputs) {
    const int64_t wide = stage.expanded;
    if (wide != inputs) block_.append(conv_norm(inputs, wide, stage.activation));
    block_.append(conv_norm(wide, wide, stage.activation, stage.kernel, stage.stride, wide));
    if (stage.squeezed > 0) block_.append(SqueezeExcitation(wide, stage.squeezed));
    block_.append(conv_norm(wide, stage.outputs, Activation::none));
  }

  Tensor forward(const Tensor& x) override { return has_shortcut_ ? block_(x) + x : block_(x); }

 private:
  bool has_shortcut_;
  nn::Sequential& block_ = add_module("block", nn::Sequential());
};

class MobileNetV3 : public nn::Module {
 public:
  explicit MobileNetV3(int64_t classes = 1000, double dropout = 0.2) {
    constexpr int64_t kFeatures = 960;
    constexpr int64_t kHidden = 1280;
    int64_t channels = 16;
    features_.append(conv_norm(3, channels, Activation::hardswish, 3, 2));
    for (const Stage& stage : kStages) {
      features_.append(InvertedResidual(channels, stage));
      channels = stage.outputs;
    }
    features_.append(conv_norm(channels, kFeatures, Activation::hardswish));
    add_dense(kFeatures, kHidden);
    classifier_.append(nn::Hardswish());
    classifier_.append(nn::Dropout(dropout));
    add_dense(kHidden, classes);
  }

  Tensor forward(const Tensor& images) override {
    return classifier_(flow::adaptive_avg_pool2d(features_(images), 1).flatten(1));
  }

 private:
  void add_dense(int64_t inputs, int64_t outputs) {
    const nn::Linear& layer = classifier_.append(nn::Linear(inputs, outputs));
    nn::init::normal_(layer.weight, 0, 0.01);
    nn::init::zeros_(layer.bias);
  }

  nn::Sequential& features_ = add_module("features", nn::Sequential());
  nn::Sequential& classifier_ = add_module("classifier", nn::Sequential());
};

}  // namespace mobilenet
