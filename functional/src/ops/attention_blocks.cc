#include "ops/attention_blocks.h"

#include <algorithm>

#include "oneflow/core/internal/shard.h"
#include "oneflow/core/runtime.h"
#include "ops/windows.h"

namespace oneflow::detail {
namespace {

// On the CPU a block stays in the second caches. On a GPU it is large enough to fill the device.
int64_t scores_per_block(Device device) {
  return device.is_cpu() ? (int64_t{1} << 17) * std::max(get_num_threads(), 2) : int64_t{1} << 24;
}

/// Cuts the scores into boxes: several whole matrices, or some rows of one. So a box's part of any result is
/// contiguous.
class Blocks {
 public:
  Blocks(const Kernels& kernels, const AttentionParams& params, const AttentionOperands& in)
      : kernels_(kernels),
        params_(params),
        in_(in),
        scores_(followed_by(without_last(in.query.shape, 1), {in.key.shape[-2]})),
        rows_dim_(scores_.size() - 2),
        cut_dim_(rows_dim_) {
    if (is_empty()) return;
    const int64_t budget = scores_per_block(in.query.device());
    int64_t slice = scores_.back();
    while (cut_dim_ > 0 && scores_[cut_dim_] <= budget / slice) slice *= scores_[cut_dim_--];
    step_ = std::max<int64_t>(budget / slice, 1);
  }

  bool is_empty() const { return scores_.numel() == 0; }
  /// Whether several blocks meet the same keys.
  bool cuts_rows() const { return cut_dim_ == rows_dim_ && step_ < scores_[rows_dim_]; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    const int64_t pieces = (scores_[cut_dim_] + step_ - 1) / step_;
    const int64_t outer = without_last(scores_, scores_.size() - cut_dim_).numel();
    for (int64_t block = 0; block < outer * pieces; ++block) {
      Box box = Box::whole(scores_);
      box.split(cut_dim_, pieces, block % pieces);
      for (int64_t dim = cut_dim_ - 1, rest = block / pieces; dim >= 0; rest /= scores_[dim--]) {
        box.split(static_cast<int>(dim), scores_[dim], rest % scores_[dim]);
      }
      if (params_.is_causal && cuts_rows()) box.shape[-1] = std::min(box.shape[-1], box.offset[-2] + box.shape[-2]);
      visit(box);
    }
  }

  // The part of a tensor that goes with a box, given a row for each query, for each key, or the shape of the mask.
  LocalTensor by_query(const LocalTensor& x, const Box& box) const { return within(x, box, rows_dim_ + 1); }
  LocalTensor by_key(const LocalTensor& x, const Box& box) const {
    return narrowed(within(x, box, rows_dim_), rows_dim_, 0, box.shape[-1]);
  }
  LocalTensor by_score(const LocalTensor& x, const Box& box) const { return within(x, box, rows_dim_ + 2); }

  LocalTensor scratch(const Shape& shape) const {
    return LocalTensor::empty(Meta::contiguous(shape, in_.query.dtype), in_.query.device());
  }

  /// Before dropout.
  LocalTensor weights(const Box& box) const {
    LocalTensor scores = scratch(box.shape);
    multiply(kernels_, by_query(in_.query, box), transposed(by_key(in_.key, box)), scores);
    if (in_.mask) {
      const LocalTensor mask = by_score(*in_.mask, box);
      kernels_.elementwise.binary(BinaryOp::add, scores.dtype, {&mask}, {&scores}, params_.scale, scores);
    }
    kernels_.softmax.attention_weights(scores, in_.mask ? 1 : params_.scale,
                                       params_.is_causal ? std::optional(box.offset[-2]) : std::nullopt);
    return scores;
  }

  void drop(const LocalTensor& values, const Box& box) const {
    if (!in_.draw) return;
    Shape offset = box.offset;
    for (int dim = 0; dim < rows_dim_; ++dim) offset[dim] += in_.offset[dim];
    kernels_.random.dropout(*in_.draw, params_.dropout_p, ShardPosition::of(in_.whole_scores, offset, box.shape),
                            values, values);
  }

 private:
  /// Narrows the first `dims`, but for those along which `x` is repeated.
  static LocalTensor within(LocalTensor x, const Box& box, int dims) {
    for (int dim = 0; dim < dims; ++dim) {
      if (x.shape[dim] > 1) x = narrowed(std::move(x), dim, box.offset[dim], box.shape[dim]);
    }
    return x;
  }

  const Kernels& kernels_;
  const AttentionParams& params_;
  const AttentionOperands& in_;
  Shape scores_;
  int rows_dim_;
  int cut_dim_;
  int64_t step_ = 1;
};

}  // namespace

void attend(const Kernels& kernels, const AttentionParams& params, const AttentionOperands& in,
            const LocalTensor& out) {
  const Blocks blocks(kernels, params, in);
  if (blocks.is_empty()) return kernels.elementwise.copy({.scalar = 0}, out);
  blocks.for_each([&](const Box& box) {
    const LocalTensor weights = blocks.weights(box);
    blocks.drop(weights, box);
    multiply(kernels, weights, blocks.by_key(in.value, box), blocks.by_query(out, box));
  });
}

void attend_backward(const Kernels& kernels, const AttentionParams& params, const AttentionOperands& in,
                     const LocalTensor& dy, const AttentionGrads& grads) {
  const Blocks blocks(kernels, params, in);
  const DType dtype = dy.dtype;
  const auto zero = [&](const LocalTensor& x) { kernels.elementwise.copy({.scalar = 0}, x); };
  const auto add_to = [&](const LocalTensor& total, const LocalTensor& term) {
    kernels.elementwise.binary(BinaryOp::add, dtype, {&total}, {&term}, 1, total);
  };
  const auto sum_over_queries = [&](const LocalTensor& scores, const LocalTensor& rows, const LocalTensor& total) {
    const LocalTensor term = blocks.cuts_rows() ? blocks.scratch(total.shape) : total;
    multiply(kernels, transposed(scores), rows, term);
    if (blocks.cuts_rows()) add_to(total, term);
  };
  const auto add_to_mask = [&](const LocalTensor& total, const LocalTensor& dscores) {
    if (total.shape == dscores.shape) return add_to(total, dscores);
    DimSet repeated;
    for (int dim = 0; dim < total.dim(); ++dim) {
      if (total.shape[dim] != dscores.shape[dim]) repeated.insert(dim);
    }
    const LocalTensor term = blocks.scratch(total.shape);
    kernels.reduce.reduce(ReduceOp::sum, dscores, repeated, 1, term);
    add_to(total, term);
  };

  if (grads.mask) zero(*grads.mask);
  if (blocks.is_empty() || blocks.cuts_rows()) std::ranges::for_each(std::array{grads.key, grads.value}, zero);
  if (blocks.is_empty()) return zero(grads.query);
  blocks.for_each([&](const Box& box) {
    const LocalTensor weights = blocks.weights(box);
    const LocalTensor own_dy = blocks.by_query(dy, box);
    const LocalTensor dscores = blocks.scratch(box.shape);
    multiply(kernels, own_dy, transposed(blocks.by_key(in.value, box)), dscores);
    blocks.drop(dscores, box);
    kernels.softmax.gradient(dscores, weights, false, dscores);
    if (grads.mask) add_to_mask(blocks.by_score(*grads.mask, box), dscores);
    multiply(kernels, dscores, blocks.by_key(in.key, box), blocks.by_query(grads.query, box));
    sum_over_queries(dscores, blocks.by_query(in.query, box), blocks.by_key(grads.key, box));
    blocks.drop(weights, box);
    sum_over_queries(weights, own_dy, blocks.by_key(grads.value, box));
  });
  for (const LocalTensor* grad : {&grads.query, &grads.key}) {
    kernels.elementwise.binary(BinaryOp::mul, dtype, {grad}, {.scalar = params.scale}, 1, *grad);
  }
}

}  // namespace oneflow::detail
