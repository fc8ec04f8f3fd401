#pragma once

#include <cstdint>

#include "oneflow/api/data/transforms.h"
#include "oneflow/api/nn/layers.h"

namespace oneflow::models {

/// The defaults are ViT-Base with 16x16 patches.
struct ViTOptions {
  int64_t num_classes = 1000;
  int64_t image_size = 224;
  int64_t patch_size = 16;
  int64_t width = 768;
  int64_t depth = 12;
  int64_t heads = 12;
  int64_t mlp_width = 3072;
  double eps = 1e-12;
};

/// The Vision Transformer, with the key names of Hugging Face's ViTForImageClassification checkpoints.
class ONEFLOW_API ViT : public nn::Module {
 public:
  /// Throws ValueError for a size that is not positive, or a width that the heads do not divide.
  explicit ViT(const ViTOptions& options = {});

  /// The logits (N, num_classes) of images (N, 3, H, W). For another size than `image_size`, the position embeddings
  /// are interpolated.
  Tensor forward(const Tensor& x) override;
  /// What `classifier` takes: the class token's last state, (N, width).
  Tensor features(const Tensor& x) { return vit(x); }

  nn::Module& vit;         ///< All but the head.
  nn::Linear& classifier;  ///< The head.
};

/// ViT-Base, made as the ResNets are: `vit_base({.num_classes = 10})`.
inline ViT vit_base(const ViTOptions& options = {}) { return ViT(options); }

/// What Google's published weights were trained with.
inline constexpr data::PreprocessOptions kViTPreprocessing = {
    .size = 224, .mean = {0.5, 0.5, 0.5}, .std = {0.5, 0.5, 0.5}, .stretch = true};

}  // namespace oneflow::models
