#include "ops/gather.h"

#include <algorithm>

#include "dispatch/dispatch.h"
#include "global/relayout.h"
#include "oneflow/core/internal/visit_dtype.h"
#include "oneflow/functional/indexing.h"
#include "oneflow/functional/reduce.h"
#include "ops/dims.h"
#include "ops/dtypes.h"

namespace oneflow {

using namespace detail;

namespace {

/// Both inputs may be split along a dim that is not indexed, if the index covers all of it.
void split_other_dims(SbpRules& rules, int indexed_dim, const Shape& indexed) {
  for (int dim = 0; dim < indexed.size(); ++dim) {
    if (dim != indexed_dim && rules.input(1).shape[dim] == indexed[dim]) rules.alike(sbp::split(dim));
  }
}

struct ScatterSum final : Functor {
  int dim;
  Shape shape;

  ScatterSum(int along, const Shape& to) : dim(along), shape(to) {}
  std::string_view name() const override { return "scatter_sum"; }

  void infer(Metas in, Results out) const override { out[0] = Meta::contiguous(shape, in[0].dtype); }
  void sbp(SbpRules& rules) const override {
    split_other_dims(rules, dim, shape);
    rules.add({sbp::split(dim), sbp::split(dim)}, sbp::partial_sum);
    rules.linear_in({0});
  }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    kernels.index.scatter_sum(in[0], dim, in[1], out[0]);
  }
};

struct Gather final : Functor {
  std::string_view label;
  int64_t dim;
  bool wrap;

  Gather(std::string_view name, int64_t along, bool negative) : label(name), dim(along), wrap(negative) {}
  std::string_view name() const override { return label; }

  void infer(Metas in, Results out) const override {
    const int along = existing_dim(dim, in[0].dim());
    bool fits = in[0].dim() == in[1].dim();
    for (int other = 0; fits && other < in[0].dim(); ++other) {
      fits = other == along || in[1].shape[other] <= in[0].shape[other];
    }
    require<ShapeError>(fits, "an index of shape {} does not fit a tensor of shape {} outside dim {}", in[1].shape,
                        in[0].shape, along);
    out[0] = Meta::contiguous(in[1].shape, in[0].dtype);
  }
  void sbp(SbpRules& rules) const override {
    const int along = wrap_dim(dim, rules.output().dim());
    split_other_dims(rules, along, rules.input(0).shape);
    rules.add({sbp::broadcast, sbp::split(along)}, sbp::split(along));
    rules.linear_in({0});
  }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    kernels.index.gather(label, in[0], wrap_dim(dim, in[0].dim()), in[1], wrap, out[0]);
  }
  Cost cost(Locals /*in*/, Outputs /*out*/) const override { return {.name = "gather"}; }
  void save(Saver& saver) const override { saver.input(1); }
  void backward(Grads& grads, const Tensor& dy) const override {
    const Tensor values = dy.to(compute_dtype(dy.dtype()));
    grads[0] = call(ScatterSum(wrap_dim(dim, grads.shape(0).size()), grads.shape(0)), {&values, &grads.input(1)});
  }
};

struct TruePositions final : Functor {
  int64_t count;

  explicit TruePositions(int64_t trues) : count(trues) {}
  std::string_view name() const override { return "index"; }

  void infer(Metas /*in*/, Results out) const override { out[0] = Meta::contiguous({count}, int64); }
  void launch(const Kernels& kernels, Locals in, Outputs out) const override {
    kernels.index.true_positions(in[0], out[0]);
  }
};

Tensor as_indices(std::string_view name, const Tensor& index) {
  in_context(name, [&] { require_integer(index.dtype(), "the indices"); });
  return index.to(int64);
}

Tensor at_least_1d(const Tensor& x) { return x.dim() == 0 ? x.view({1}) : x; }

Tensor select_positions(std::string_view name, const Tensor& x, int64_t dim, const Tensor& index, bool wrap) {
  Shape shape = in_context(name, [&] { return x.shape(); });
  const int along = in_context(name, [&] { return existing_dim(dim, shape.size()); });
  const Tensor positions = as_indices(name, index);
  Shape column = Shape::filled(shape.size(), 1);
  shape[along] = column[along] = positions.numel();
  return gather_as(name, x, along, positions.reshape(column).expand(shape), wrap);
}

/// `leading`, then the sizes of `shape` from `first` on.
Shape with_leading(Shape leading, const Shape& shape, int first) {
  for (int dim = first; dim < shape.size(); ++dim) leading.push_back(shape[dim]);
  return leading;
}

}  // namespace

Tensor detail::gather_as(std::string_view name, const Tensor& x, int64_t dim, const Tensor& index, bool wrap) {
  const Tensor positions = as_indices(name, index);
  return call(Gather(name, dim, wrap), {&x, &positions});
}

Tensor gather(const Tensor& x, int64_t dim, const Tensor& index) {
  if (in_context("gather", [&] { return x.dim() > 0 && index.dim() > 0; })) return gather_as("gather", x, dim, index);
  return gather_as("gather", at_least_1d(x), dim, at_least_1d(index)).view(index.shape());
}

Tensor index_select(const Tensor& x, int64_t dim, const Tensor& index) {
  require<ShapeError>(index.dim() <= 1, "index_select: the index must have 1 dim, but has shape {}", index.shape());
  if (!x.defined() || x.dim() > 0) return select_positions("index_select", x, dim, index, false);
  require<ShapeError>(index.numel() == 1, "index_select: a 0-dim tensor takes one index, but got {}", index.numel());
  return select_positions("index_select", at_least_1d(x), dim, index, false).view({});
}

IndexedCopy Tensor::operator[](const Tensor& indices) const {
  const Shape own = shape();
  const Shape given = indices.shape();
  require<DTypeError>(indices.dtype() != uint8,
                      "index: uint8 could mean a mask or positions; cast it to bool or int64");
  if (indices.dtype() != bool_) {
    return IndexedCopy(select_positions("index", *this, 0, indices, true).reshape(with_leading(given, own, 1)));
  }
  require<IndexError>(given.size() <= own.size() && std::equal(given.begin(), given.end(), own.begin()),
                      "index: a mask of shape {} does not match the leading dims of shape {}", given, own);
  const Tensor mask = indices.flatten();
  in_context("index", [&] { common_placement(std::array{this, &mask}); });
  const Tensor count = sum(mask);  // It shapes the result, so ranks outside a placement need it too.
  const Tensor positions =
      call(TruePositions((count.is_global() ? count.full_tensor() : count).item<int64_t>()), {&mask});
  const Tensor rows = reshape(with_leading({given.numel()}, own, given.size()));
  return IndexedCopy(select_positions("index", rows, 0, positions, false));
}

}  // namespace oneflow
