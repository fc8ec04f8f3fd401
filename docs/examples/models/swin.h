// Swin-T on the public API, with torchvision's key names. Activations are (N, H, W, C) throughout.
#pragma once

#include <oneflow/oneflow.h>

#include <utility>

namespace swin {

namespace flow = oneflow;
namespace nn = oneflow::nn;
using flow::Tensor;

inline constexpr int64_t kWindow = 7;
inline constexpr int64_t kTokens = kWindow * kWindow;
inline constexpr int64_t kHeadSize = 32;
inline constexpr int64_t kOffsets = 2 * kWindow - 1;  // Between two tokens of a window, along one axis.

inline nn::Linear dense(int64_t inputs, int64_t outputs, bool bias = true) {
  nn::Linear layer(inputs, outputs, {.bias = bias});
  nn::init::trunc_normal_(layer.weight, 0, 0.02);
  if (bias) nn::init::zeros_(layer.bias);
  return layer;
}

struct ChannelsToEnd : nn::Module {
  Tensor forward(const Tensor& x) override { return x.permute({0, 2, 3, 1}); }
};

/// (N, H, W, C) as (N, windows, tokens, C).
inline Tensor to_windows(const Tensor& x) {
  const int64_t channels = x.size(3);
  return x.reshape({x.size(0), x.size(1) / kWindow, kWindow, x.size(2) / kWindow, kWindow, channels})
      .transpose(2, 3)
      .reshape({x.size(0), -1, kTokens, channels});
}

inline Tensor from_windows(const Tensor& windows, const flow::Shape& shape) {
  return windows.view({shape[0], shape[1] / kWindow, shape[2] / kWindow, kWindow, kWindow, shape[3]})
      .transpose(2, 3)
      .reshape(shape);
}

class WindowAttention : public nn::Module {
 public:
  WindowAttention(int64_t width, bool is_shifted) : width_(width), is_shifted_(is_shifted) {
    nn::init::trunc_normal_(bias_table_, 0, 0.02);
  }

  Tensor forward(const Tensor& x) override {
    const int64_t below = (kWindow - x.size(1) % kWindow) % kWindow;
    const int64_t right = (kWindow - x.size(2) % kWindow) % kWindow;
    const Tensor padded = below + right > 0 ? flow::pad(x, {0, 0, 0, right, 0, below}) : x;
    const auto shift_of = [&](int64_t dim) { return is_shifted_ && padded.size(dim) > kWindow ? kWindow / 2 : 0; };
    const int64_t down = shift_of(1);
    const int64_t across = shift_of(2);

    Tensor mask = flow::embedding(bias_index_, bias_table_).t().reshape({-1, kTokens, kTokens});
    Tensor y;
    if (down + across > 0) {
      y = attend(flow::roll(padded, {-down, -across}, {1, 2}), mask + seams(padded, down, across));
      y = flow::roll(y, {down, across}, {1, 2});
    } else {
      y = attend(padded, mask);
    }
    return below + right > 0 ? flow::pad(y, {0, 0, 0, -right, 0, -below}) : y;
  }

 private:
  Tensor attend(const Tensor& x, const Tensor& mask) {
    const Tensor qkv = qkv_(to_windows(x)).view({x.size(0), -1, kTokens, 3 * width_ / kHeadSize, kHeadSize});
    const std::vector<Tensor> parts = flow::chunk(qkv.transpose(2, 3), 3, 2);
    const Tensor y = flow::scaled_dot_product_attention(parts[0], parts[1], parts[2], {.attn_mask = mask});
    return from_windows(proj_(y.transpose(2, 3).flatten(3)), x.shape());
  }

  /// (windows, 1, tokens, tokens): -100 between the tokens that the roll has brought together from opposite edges.
  static Tensor seams(const Tensor& x, int64_t down, int64_t across) {
    const auto has_wrapped = [&](int64_t dim, int64_t shift) {
      return flow::arange(x.size(dim), {.device = x.device()}) >= x.size(dim) - shift;
    };
    const Tensor regions = has_wrapped(1, down).unsqueeze(1) * 2 + has_wrapped(2, across);
    const Tensor of_token = to_windows(regions.view({1, x.size(1), x.size(2), 1}))[0];
    return (of_token != of_token.transpose(1, 2)).unsqueeze(1).to(x.dtype()) * -100;
  }

  static Tensor offset_of_each_pair() {
    const Tensor tokens = flow::arange(kTokens);
    const Tensor places = flow::floor_divide(tokens, kWindow) * kOffsets + tokens % kWindow;
    return (places.unsqueeze(1) - places + kOffsets * kOffsets / 2).flatten();
  }

  int64_t width_;
  bool is_shifted_;
  Tensor& bias_table_ =
      add_parameter("relative_position_bias_table", flow::empty({kOffsets * kOffsets, width_ / kHeadSize}));
  Tensor& bias_index_ = add_buffer("relative_position_index", offset_of_each_pair());
  nn::Linear& qkv_ = add_module("qkv", dense(width_, 3 * width_));
  nn::Linear& proj_ = add_module("proj", dense(width_, width_));
};

class Block : public nn::Module {
 public:
  Block(int64_t width, bool is_shifted, double skip_chance)
      : skip_chance_(skip_chance),
        norm1_(add_module("norm1", nn::LayerNorm(width))),
        attn_(add_module("attn", WindowAttention(width, is_shifted))),
        norm2_(add_module("norm2", nn::LayerNorm(width))),
        mlp_(add_module(
            "mlp", nn::Sequential(dense(width, 4 * width), nn::GELU(), nn::Identity(), dense(4 * width, width)))) {}

  Tensor forward(const Tensor& x) override {
    const Tensor y = x + sometimes(attn_(norm1_(x)));
    return y + sometimes(mlp_(norm2_(y)));
  }

 private:
  /// Stochastic depth: dropout of whole samples.
  Tensor sometimes(const Tensor& branch) const {
    if (!is_training() || skip_chance_ == 0) return branch;
    const Tensor kept = flow::ones({branch.size(0), 1, 1, 1}, {.dtype = branch.dtype(), .device = branch.device()});
    return branch * flow::dropout(kept, skip_chance_);
  }

  double skip_chance_;
  nn::LayerNorm& norm1_;
  WindowAttention& attn_;
  nn::LayerNorm& norm2_;
  nn::Sequential& mlp_;
};

/// Halves the height and the width, and doubles the channels.
class PatchMerging : public nn::Module {
 public:
  explicit PatchMerging(int64_t width)
      : reduction_(add_module("reduction", dense(4 * width, 2 * width, false))),
        norm_(add_module("norm", nn::LayerNorm(4 * width))) {}

  Tensor forward(const Tensor& x) override {
    const bool is_odd = x.size(1) % 2 + x.size(2) % 2 > 0;
    const Tensor even = is_odd ? flow::pad(x, {0, 0, 0, x.size(2) % 2, 0, x.size(1) % 2}) : x;
    const Tensor squares = even.reshape({x.size(0), even.size(1) / 2, 2, even.size(2) / 2, 2, x.size(3)});
    return reduction_(norm_(squares.permute({0, 1, 3, 4, 2, 5}).flatten(3)));
  }

 private:
  nn::Linear& reduction_;
  nn::LayerNorm& norm_;
};

class SwinT : public nn::Module {
 public:
  explicit SwinT(int64_t classes = 1000, double stochastic_depth = 0.2)
      : head_(add_module("head", dense(8 * kFirstWidth, classes))) {
    constexpr int kLastBlock = 11;
    features_.append(
        nn::Sequential(nn::Conv2d(3, kFirstWidth, 4, {.stride = 4}), ChannelsToEnd(), nn::LayerNorm(kFirstWidth)));
    int64_t width = kFirstWidth;
    int block = 0;
    for (const int depth : {2, 2, 6, 2}) {
      if (block > 0) features_.append(PatchMerging(std::exchange(width, 2 * width)));
      nn::Sequential& stage = features_.append(nn::Sequential());
      for (int i = 0; i < depth; ++i) stage.append(Block(width, i % 2 == 1, stochastic_depth * block++ / kLastBlock));
    }
  }

  Tensor forward(const Tensor& images) override { return head_(flow::mean(norm_(features_(images)), {1, 2})); }

 private:
  static constexpr int64_t kFirstWidth = 96;

  nn::Sequential& features_ = add_module("features", nn::Sequential());
  nn::LayerNorm& norm_ = add_module("norm", nn::LayerNorm(8 * kFirstWidth));
  nn::Linear& head_;
};

}  // namespace swin
