#include <cmath>

#include "ops/create.h"
#include "ops/dtypes.h"

namespace oneflow {

using namespace detail;

namespace {

RandomDraw next_draw() { return rank_context().generator.next(); }

using Distribution = decltype(RandomKernels::uniform) RandomKernels::*;

// Always row-major, so that a value depends on its logical position alone.
Tensor sample(std::string_view name, Distribution distribution, double first, double second, const Shape& shape,
              const TensorOptions& options) {
  const Meta meta = new_meta(name, shape, options);
  in_context(name, [&] { require_floating(meta.dtype); });
  return create(name, meta, options, [&](const Kernels& kernels, const LocalTensor& out) {
    (kernels.random.*distribution)(next_draw(), first, second, {}, out);
  });
}

Tensor sample_like(std::string_view name, Distribution distribution, const Tensor& model,
                   const TensorOptions& options) {
  const TensorOptions plain = options_like(model, {options.dtype, options.device});
  const Tensor values = sample(name, distribution, 0, 1, model.shape(), plain);
  return (model.is_contiguous() ? values : empty_like(model, plain).copy_(values))
      .requires_grad_(options.requires_grad);
}

const Tensor& sample_into(std::string_view name, Distribution distribution, double first, double second,
                          const Tensor& target) {
  const Tensor values = sample(name, distribution, first, second, target.shape(), options_like(target, {}));
  return in_context(name, [&]() -> const Tensor& { return target.copy_(values); });
}

/// Integers from `least` to `most`, made as int64 by `fill` and then cast.
template <class Fill>
Tensor sample_integers(std::string_view name, const Shape& shape, int64_t least, int64_t most,
                       const TensorOptions& options, const Fill& fill) {
  const DType dtype = options.dtype.value_or(int64);
  in_context(name, [&] {
    require_can_hold(dtype, least);
    require_can_hold(dtype, most);
  });
  const Tensor values = create(name, new_meta(name, shape, {}, int64), {.device = options.device}, fill);
  return in_context(name, [&] { return values.to(dtype).requires_grad_(options.requires_grad); });
}

}  // namespace

Tensor rand(const Shape& shape, const TensorOptions& options) {
  return sample("rand", &RandomKernels::uniform, 0, 1, shape, options);
}

Tensor randn(const Shape& shape, const TensorOptions& options) {
  return sample("randn", &RandomKernels::normal, 0, 1, shape, options);
}

Tensor rand_like(const Tensor& model, const TensorOptions& options) {
  return sample_like("rand_like", &RandomKernels::uniform, model, options);
}

Tensor randn_like(const Tensor& model, const TensorOptions& options) {
  return sample_like("randn_like", &RandomKernels::normal, model, options);
}

const Tensor& Tensor::uniform_(double low, double high) const {
  require<ValueError>(low <= high && std::isfinite(high - low) && can_hold(dtype(), low) && can_hold(dtype(), high),
                      "uniform_: [{}, {}) is not a finite range of {}", low, high, dtype());
  return sample_into("uniform_", &RandomKernels::uniform, low, high, *this);
}

const Tensor& Tensor::normal_(double mean, double std) const {
  require<ValueError>(std >= 0, "normal_: std is {}, but cannot be negative", std);
  return sample_into("normal_", &RandomKernels::normal, mean, std, *this);
}

Tensor randint(int64_t low, int64_t high, const Shape& shape, const TensorOptions& options) {
  require<ValueError>(low < high, "randint: the range [{}, {}) is empty", low, high);
  return sample_integers("randint", shape, low, high - 1, options, [&](const Kernels& kernels, const LocalTensor& out) {
    kernels.random.integers(next_draw(), low, high, {}, out);
  });
}

Tensor randperm(int64_t count, const TensorOptions& options) {
  return sample_integers(
      "randperm", {count}, 0, std::max<int64_t>(count, 1) - 1, options,
      [](const Kernels& kernels, const LocalTensor& out) { kernels.random.permutation(next_draw(), out); });
}

}  // namespace oneflow
