#include "oneflow/api/nn/fused.h"

#include <typeinfo>

#include "oneflow/functional/binary.h"
#include "oneflow/functional/internal/conv_norm.h"
#include "oneflow/functional/unary.h"

namespace oneflow::nn {
namespace {

// A subclass may have a forward of its own.
template <class Layer>
bool is_plain(const Layer& layer) {
  return typeid(layer) == typeid(Layer) && !layer.has_forward_hooks();
}

Tensor try_fused(Conv2d& conv, BatchNorm2d& norm, const Tensor& x, bool relu, const Tensor& residual) {
  if (norm.is_training() || !is_plain(conv) || !is_plain(norm)) return {};
  return detail::try_conv2d_normalized(
      x, conv.weight, conv.bias, conv.options(),
      {norm.running_mean, norm.running_var, norm.weight, norm.bias, norm.options().eps, relu, residual});
}

}  // namespace

Tensor conv_norm(Conv2d& conv, BatchNorm2d& norm, const Tensor& x) {
  const Tensor y = try_fused(conv, norm, x, false, {});
  return y.defined() ? y : norm(conv(x));
}

Tensor conv_norm_relu(Conv2d& conv, BatchNorm2d& norm, const Tensor& x, const Tensor& residual) {
  if (Tensor y = try_fused(conv, norm, x, true, residual); y.defined()) return y;
  if (is_plain(norm)) return norm.forward_add_relu(conv(x), residual);
  const Tensor y = norm(conv(x));
  return relu(residual.defined() ? y + residual : y);
}

}  // namespace oneflow::nn
