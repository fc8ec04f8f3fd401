#include "cpu/convert.h"

#include <algorithm>
#include <cstring>

#include "cpu/float16.h"
#include "cpu/streaming.h"
#include "oneflow/kernels/scalar/arithmetic.h"

namespace oneflow::detail::cpu {
namespace {

template <class From, class To>
void convert_strided(const From* from, int64_t source_step, To* to, int64_t target_step, int64_t count) {
  constexpr int64_t kGroup = 4;
  for (; count >= kGroup; count -= kGroup) {
    prefetch_ahead<2>(from, 1);
    prefetch_ahead<2>(to, 1);
#pragma GCC unroll 4
    for (int64_t i = 0; i < kGroup; ++i) to[i * target_step] = scalar::cast<To>(from[i * source_step]);
    from += kGroup * source_step;
    to += kGroup * target_step;
  }
  for (int64_t i = 0; i < count; ++i) to[i * target_step] = scalar::cast<To>(from[i * source_step]);
}

template <class From, class To>
void convert_row(const void* source, int64_t source_step, void* target, int64_t target_step, int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  if (target_step == 1 && source_step == 0) {
    std::fill_n(to, count, scalar::cast<To>(*from));
  } else if (target_step != 1 || source_step != 1) {
    convert_strided(from, source_step, to, target_step, count);
  } else if constexpr (requires { convert_dense(from, to, count); }) {
    convert_dense(from, to, count);
  } else if constexpr (std::is_same_v<From, To>) {
    std::memmove(to, from, static_cast<size_t>(count) * sizeof(To));
  } else {
    // GCC does not vectorise loads of bool.
    const auto* values = reinterpret_cast<const std::conditional_t<scalar::Boolean<From>, uint8_t, From>*>(from);
    vectorized_if<std::is_same_v<From, float> || std::is_same_v<To, float>>(
        [=](auto) { stream(count, [=](int64_t i) { to[i] = scalar::cast<To>(values[i]); }, values, to); });
  }
}

}  // namespace

ConvertRow converter(DType from, DType to) {
  return visit_dtype(from, [=]<class From>() {
    return visit_dtype(to, []<class To>() -> ConvertRow { return convert_row<From, To>; });
  });
}

}  // namespace oneflow::detail::cpu
