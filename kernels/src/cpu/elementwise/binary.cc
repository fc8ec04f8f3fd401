#include "oneflow/kernels/scalar/binary.h"

#include "cpu/elementwise/row_table.h"
#include "cpu/strided_loop.h"
#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/simd.h"

namespace oneflow::detail::cpu {
namespace {

constexpr bool divides_with_rest(BinaryOp op) {
  return op == BinaryOp::floor_divide || op == BinaryOp::remainder || op == BinaryOp::fmod;
}

constexpr bool is_costly(BinaryOp op) { return divides_with_rest(op) || op == BinaryOp::pow || op == BinaryOp::atan2; }

template <bool kVectorized, class T, class Function>
void map_pairs(const void* const* inputs, void* out, int64_t count, Function function) {
  const auto* a = static_cast<const T*>(inputs[0]);
  const auto* b = static_cast<const T*>(inputs[1]);
  auto* result = static_cast<decltype(function(T{}, T{}))*>(out);
  vectorized_if<kVectorized>([=](auto) {
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) result[i] = function(a[i], b[i]);
  });
}

struct Rows {
  template <BinaryOp kOp, class T>
  static MapRow of() {
    using Op = scalar::Binary<kOp>;
    if constexpr (requires(T value) { Op::of(value, value); }) {
      const auto row = [](const void* const* inputs, void* out, int64_t count, const Scalar&) {
        map_pairs<scalar::Floating<T> && !is_costly(kOp), T>(inputs, out, count, [](T a, T b) { return Op::of(a, b); });
      };
      return {row, dtype_of<decltype(Op::of(T{}, T{}))>, is_costly(kOp)};
    }
    return {};
  }
};

template <class T>
void add_scaled_row(const void* const* inputs, void* out, int64_t count, const Scalar& alpha) {
  map_pairs<scalar::Floating<T>, T>(inputs, out, count,
                                    [factor = alpha.to<T>()](T a, T b) { return scalar::add_scaled(a, b, factor); });
}

// A pass of its own, so that the target of an in-place op is untouched when it throws.
bool holds_zero(const Element& element) {
  if (!element.tensor) return element.scalar.to<int64_t>() == 0;
  bool found = false;
  const StridedLoop loop{*element.tensor};
  visit_dtype(element.tensor->dtype, [&]<class T>() {
    loop.run([&](const StridedLoop::Pointers& at, int64_t length) {
      for (int64_t i = 0; i < length; ++i) found |= !scalar::cast<bool>(reinterpret_cast<T*>(at[0])[i * loop.step(0)]);
    });
  });
  return found;
}

}  // namespace

void binary(BinaryOp op, DType compute, const Element& a, const Element& b, Scalar alpha, const LocalTensor& out) {
  if (divides_with_rest(op) && !is_floating_point(compute)) {
    require<ValueError>(out.numel() == 0 || !holds_zero(b), "integer division by zero");
  }
  if (alpha.to<double>() == 1) {
    return map(find_row<Rows, BinaryOp::relu_grad>(op, compute), {{a, compute}, {b, compute}}, out);
  }
  if (op == BinaryOp::sub) {
    alpha = alpha.is_floating_point() ? Scalar(-alpha.to<double>()) : Scalar(scalar::negated(alpha.to<int64_t>()));
  }
  const auto row = visit_dtype(compute, []<class T>() { return &add_scaled_row<Compute<T>>; });
  map({row, compute}, {{a, compute}, {b, compute}}, out, alpha);
}

}  // namespace oneflow::detail::cpu
