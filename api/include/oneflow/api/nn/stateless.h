#pragma once

#include <cstdint>

#include "oneflow/api/nn/module.h"
#include "oneflow/functional/interpolate.h"
#include "oneflow/functional/pooling.h"
#include "oneflow/functional/sampling.h"

// Functions without parameters as modules, for Sequential. activations.h has more.

namespace oneflow::detail {

template <class Options, Tensor (*kPool)(const Tensor&, Size2d, const Options&)>
class Pool2d : public nn::Module {
 public:
  explicit Pool2d(Size2d kernel_size, const Options& options = {}) : kernel_size_(kernel_size), options_(options) {}
  Tensor forward(const Tensor& x) override { return kPool(x, kernel_size_, options_); }

 private:
  Size2d kernel_size_;
  Options options_;
};

template <Tensor (*kPool)(const Tensor&, Size2d)>
class AdaptivePool2d : public nn::Module {
 public:
  explicit AdaptivePool2d(Size2d output_size) : output_size_(output_size) {}
  Tensor forward(const Tensor& x) override { return kPool(x, output_size_); }

 private:
  Size2d output_size_;
};

}  // namespace oneflow::detail

namespace oneflow::nn {

/// Gives its input.
struct Identity : Module {
  Tensor forward(const Tensor& x) override { return x; }
};

/// Does nothing in eval mode.
class Dropout : public Module {
 public:
  explicit Dropout(double p = 0.5) : p_(p) {}
  Tensor forward(const Tensor& x) override { return dropout(x, p_, is_training()); }

 private:
  double p_;
};

/// interpolate as a module.
class Upsample : public Module {
 public:
  explicit Upsample(InterpolateOptions options) : options_(std::move(options)) {}
  Tensor forward(const Tensor& x) override { return interpolate(x, options_); }

 private:
  InterpolateOptions options_;
};

/// Keeps the batch dim by default.
class Flatten : public Module {
 public:
  explicit Flatten(int64_t start_dim = 1, int64_t end_dim = -1) : start_dim_(start_dim), end_dim_(end_dim) {}
  Tensor forward(const Tensor& x) override { return x.flatten(start_dim_, end_dim_); }

 private:
  int64_t start_dim_;
  int64_t end_dim_;
};

using MaxPool2d = detail::Pool2d<MaxPool2dOptions, max_pool2d>;         ///< Takes a kernel size and options.
using AvgPool2d = detail::Pool2d<AvgPool2dOptions, avg_pool2d>;         ///< Likewise.
using AdaptiveMaxPool2d = detail::AdaptivePool2d<adaptive_max_pool2d>;  ///< Takes the output size.
using AdaptiveAvgPool2d = detail::AdaptivePool2d<adaptive_avg_pool2d>;  ///< Likewise.

}  // namespace oneflow::nn
