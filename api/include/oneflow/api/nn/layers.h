#pragma once

#include <cstdint>

#include "oneflow/api/nn/module.h"
#include "oneflow/functional/linear.h"

// Layers with parameters, named and initialised as PyTorch's are. Constructors throw ValueError for a size that is not
// positive.

namespace oneflow::nn {

struct LinearOptions {
  bool bias = true;
};

class ONEFLOW_API Linear : public Module {
 public:
  Linear(int64_t in_features, int64_t out_features, LinearOptions options = {});
  Tensor forward(const Tensor& x) override;

  Tensor& weight;  ///< (out_features, in_features)
  Tensor& bias;    ///< (out_features), or undefined
};

struct Conv2dOptions {
  Size2d stride = 1;
  Size2d padding = 0;
  Size2d dilation = 1;
  int64_t groups = 1;
  bool bias = true;
};

class ONEFLOW_API Conv2d : public Module {
 public:
  Conv2d(int64_t in_channels, int64_t out_channels, Size2d kernel_size, const Conv2dOptions& options = {});
  Tensor forward(const Tensor& x) override;
  const oneflow::Conv2dOptions& options() const { return options_; }

  Tensor& weight;  ///< (out_channels, in_channels / groups, height, width), channels-last in memory
  Tensor& bias;    ///< (out_channels), or undefined

 private:
  oneflow::Conv2dOptions options_;
};

struct BatchNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  bool affine = true;               ///< Has a weight and a bias.
  bool track_running_stats = true;  ///< Without them, evaluation uses the batch's statistics too.
};

/// What BatchNorm1d and BatchNorm2d share.
class ONEFLOW_API BatchNorm : public Module {
 public:
  Tensor forward(const Tensor& x) override;

  /// relu(forward(x) + residual), fused in both directions. `residual` may be undefined.
  Tensor forward_add_relu(const Tensor& x, const Tensor& residual = {});
  const BatchNormOptions& options() const { return options_; }

  Tensor& weight;
  Tensor& bias;
  Tensor& running_mean;
  Tensor& running_var;
  Tensor& num_batches_tracked;

 protected:
  BatchNorm(int spatial_dims, int64_t channels, const BatchNormOptions& options);

 private:
  Tensor normalize(const Tensor& x, const Tensor& residual, bool relu);

  int spatial_dims_;
  BatchNormOptions options_;
};

/// For (N, C) or (N, C, L).
struct ONEFLOW_API BatchNorm1d : BatchNorm {
  explicit BatchNorm1d(int64_t channels, const BatchNormOptions& options = {}) : BatchNorm(1, channels, options) {}
};

/// For (N, C, H, W).
struct ONEFLOW_API BatchNorm2d : BatchNorm {
  explicit BatchNorm2d(int64_t channels, const BatchNormOptions& options = {}) : BatchNorm(2, channels, options) {}
};

}  // namespace oneflow::nn
