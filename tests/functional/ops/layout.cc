#include "functional/ops/layout.h"

#include <cmath>

#include "functional/ops/reference.h"

#include "oneflow/functional/creation.h"

namespace oneflow::op_tests {
namespace {

Tensor spoiled(const Shape& shape, DType dtype) {
  const Scalar value = is_floating_point(dtype) ? Scalar(NAN) : dtype == bool_ ? Scalar(true) : Scalar(113);
  return full(shape, value, {.dtype = dtype, .device = test_device()});
}

/// `order` lists the dims as they come in memory, outermost first.
Tensor in_order(const Tensor& x, const Dims& order) {
  Shape shape;
  Dims back = order;
  for (int position = 0; position < order.size(); ++position) {
    shape.push_back(x.size(order[position]));
    back[order[position]] = position;
  }
  return spoiled(shape, x.dtype()).permute(back).copy_(x);
}

}  // namespace

Tensor strided(const Tensor& x) {
  Shape shape;
  for (const int64_t size : x.shape()) shape.push_back(2 * size + 1);
  Tensor view = spoiled(shape, x.dtype());
  for (int dim = 0; dim < x.dim(); ++dim) view = view.slice(dim, {.start = 1, .step = 2});
  return view.copy_(x);
}

Tensor transposed(const Tensor& x) {
  Dims order;
  for (int64_t dim = x.dim() - 1; dim >= 0; --dim) order.push_back(dim);
  return in_order(x, order);
}

Tensor offset(const Tensor& x) {
  return spoiled({x.numel() + 2}, x.dtype()).narrow(0, 1, x.numel()).view(x.shape()).copy_(x);
}

Tensor channels_last(const Tensor& x) {
  Dims order;
  for (int dim = 0; dim < x.dim(); ++dim) {
    if (dim != 1) order.push_back(dim);
  }
  if (x.dim() > 1) order.push_back(1);
  return in_order(x, order);
}

Tensor expanded(const Tensor& x, int64_t dim) {
  return x.dim() == 0 || x.size(dim) == 0 ? x : x.narrow(dim, 0, 1).expand(x.shape());
}

Tensor as_leaf(const Tensor& copy, const Tensor& original) {
  return original.requires_grad() ? copy.detach().requires_grad_() : copy.detach();
}

}  // namespace oneflow::op_tests
