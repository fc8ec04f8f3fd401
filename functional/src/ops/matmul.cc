#include "dispatch/dispatch.h"
#include "oneflow/functional/linear.h"
#include "ops/autocast.h"
#include "ops/dtypes.h"

namespace oneflow {

using namespace detail;

namespace {

Tensor product(const Tensor& a, const Tensor& b);

Tensor transposed(const Tensor& x) { return x.transpose(-2, -1); }

bool is_column_major(const Meta& x) { return x.strides[x.dim() - 2] == 1 && x.strides.back() > 1; }

/// Two matrices, or two equally long batches of them.
struct Matmul final : Functor {
  /// A gradient is made in its input's layout, so that the weight of a linear layer gets its own without a copy.
  std::array<bool, 2> column_major;

  Matmul(const Meta& a, const Meta& b) : column_major{is_column_major(a), is_column_major(b)} {}
  std::string_view name() const override { return "matmul"; }

  void infer(Metas in, Results out) const override {
    Shape shape = in[0].shape;
    shape[shape.size() - 1] = in[1].shape.back();
    out[0] = Meta::contiguous(shape, in[0].dtype);
  }
  void sbp(SbpRules& rules) const override {
    rules.output().dim() == 2 ? rules.by_labels({"mk", "kn"}, {"mn"}) : rules.by_labels({"bmk", "bkn"}, {"bmn"});
    rules.linear_in({0});
    rules.linear_in({1});
  }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    if (in[0].numel() == 0 || in[1].numel() == 0) return kernels.elementwise.copy({.scalar = 0}, out[0]);
    kernels.linear.matmul(in[0], in[1], out[0]);
  }
  Cost cost(Locals in, Outputs out) const override {
    return {.flops = 2 * static_cast<double>(out[0].numel()) * static_cast<double>(in[0].shape.back())};
  }
  void save(Saver& saver) const override {
    if (saver.needed(0)) saver.input(1);
    if (saver.needed(1)) saver.input(0);
  }
  void backward(Grads& grads, const Tensor& dy) const override {
    const Tensor& a = grads.input(0);
    const Tensor& b = grads.input(1);
    if (grads.needed(0))
      grads[0] = column_major[0] ? transposed(product(b, transposed(dy))) : product(dy, transposed(b));
    if (grads.needed(1))
      grads[1] = column_major[1] ? transposed(product(transposed(dy), a)) : product(transposed(a), dy);
  }
};

Tensor product(const Tensor& a, const Tensor& b) { return call(Matmul(meta_of(a), meta_of(b)), {&a, &b}); }

Shape without_last(Shape shape, int count) {
  while (count-- > 0) shape.erase(shape.size() - 1);
  return shape;
}

Shape followed_by(Shape shape, std::initializer_list<int64_t> sizes) {
  for (const int64_t size : sizes) shape.push_back(size);
  return shape;
}

/// All leading dims as the rows of one matrix.
Tensor as_rows(const Tensor& x) {
  return x.dim() == 2 ? x : x.reshape({without_last(x.shape(), 1).numel(), x.size(-1)});
}

Tensor from_rows(const Tensor& rows, const Shape& leading) {
  return leading.size() == 1 ? rows : rows.view(followed_by(leading, {rows.size(1)}));
}

Tensor batched_product(const Tensor& a, const Tensor& b, const Shape& batch) {
  const auto flatten_batch = [&](const Tensor& x) {
    return x.expand(followed_by(batch, {x.size(-2), x.size(-1)})).reshape({batch.numel(), x.size(-2), x.size(-1)});
  };
  return product(flatten_batch(a), flatten_batch(b)).view(followed_by(batch, {a.size(-2), b.size(-1)}));
}

void require_multipliable_dtypes(const Tensor& a, const Tensor& b) {
  require_same_dtype(meta_of(a), meta_of(b));
  require<DTypeError>(a.dtype() != bool_, "not defined for bool");
}

Tensor affine(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  require<ShapeError>(x.dim() > 0 && weight.dim() == 2 && x.size(-1) == weight.size(1),
                      "an input of shape {} does not fit a weight of shape {}", x.shape(), weight.shape());
  require_multipliable_dtypes(x, weight);
  if (bias.defined()) {
    require<ShapeError>(bias.shape() == Shape{weight.size(0)}, "a bias of shape {} does not fit a weight of shape {}",
                        bias.shape(), weight.shape());
    require_same_dtype(meta_of(x), meta_of(bias));
  }
  const Tensor rows = product(as_rows(x), weight.t());
  return from_rows(bias.defined() ? rows.add_(bias) : rows, without_last(x.shape(), 1));
}

}  // namespace

Tensor matmul(const Tensor& left, const Tensor& right) {
  const Tensor a = autocast_down(left);
  const Tensor b = autocast_down(right);
  const Shape batch = in_context("matmul", [&] {
    require<ShapeError>(a.dim() > 0 && b.dim() > 0 && a.size(-1) == b.size(b.dim() == 1 ? 0 : -2),
                        "cannot multiply {} by {}", a.shape(), b.shape());
    require_multipliable_dtypes(a, b);
    if (a.dim() < 2 || b.dim() < 2) return Shape{};
    return broadcast_shapes(without_last(a.shape(), 2), without_last(b.shape(), 2));
  });
  if (b.dim() == 1) return matmul(a, b.unsqueeze(1)).squeeze(-1);
  if (b.dim() == 2) return from_rows(product(as_rows(a), b), without_last(a.shape(), 1));
  if (a.dim() == 1) return matmul(a.unsqueeze(0), b).squeeze(-2);
  return batched_product(a, b, batch);
}

Tensor linear(const Tensor& x, const Tensor& weight, const Tensor& bias) {
  return in_context("linear", [&] { return affine(autocast_down(x), autocast_down(weight), autocast_down(bias)); });
}

}  // namespace oneflow
