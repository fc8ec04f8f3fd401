#include "cpu/convert.h"

#include <algorithm>
#include <cstring>

#include "oneflow/core/internal/simd.h"
#include "oneflow/kernels/scalar/arithmetic.h"

namespace oneflow::detail::cpu {
namespace {

template <class From, class To>
void convert_row(const void* source, int64_t source_step, void* target, int64_t target_step, int64_t count) {
  const auto* from = static_cast<const From*>(source);
  auto* to = static_cast<To*>(target);
  if (target_step == 1 && source_step == 0) {
    std::fill_n(to, count, scalar::cast<To>(*from));
  } else if (target_step != 1 || source_step != 1) {
    for (int64_t i = 0; i < count; ++i) to[i * target_step] = scalar::cast<To>(from[i * source_step]);
  } else if constexpr (std::is_same_v<From, To>) {
    std::memmove(to, from, static_cast<size_t>(count) * sizeof(To));
  } else {
    vectorized_if<std::is_same_v<From, float> || std::is_same_v<To, float>>([=](auto) {
      for (int64_t i = 0; i < count; ++i) to[i] = scalar::cast<To>(from[i]);
    });
  }
}

}  // namespace

ConvertRow converter(DType from, DType to) {
  return visit_dtype(from, [=]<class From>() {
    return visit_dtype(to, []<class To>() -> ConvertRow { return convert_row<From, To>; });
  });
}

}  // namespace oneflow::detail::cpu
