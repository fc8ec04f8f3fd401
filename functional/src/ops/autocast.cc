#include "oneflow/functional/autocast.h"

#include <utility>

#include "oneflow/core/internal/check.h"
#include "ops/autocast.h"

namespace oneflow {

Autocast::Autocast(DType dtype) {
  detail::require<DTypeError>(is_floating_point(dtype) && dtype != float64,
                              "Autocast: expected bfloat16, float16 or float32, but got {}", dtype);
  previous_ = std::exchange(detail::autocast_dtype, dtype);
}

Autocast::~Autocast() { detail::autocast_dtype = previous_; }

DType get_autocast_dtype() { return detail::autocast_dtype; }

}  // namespace oneflow
