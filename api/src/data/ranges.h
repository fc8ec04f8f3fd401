#pragma once

#include <cfloat>
#include <cmath>

#include "oneflow/core/internal/check.h"

namespace oneflow::detail {

/// Throws ValueError unless `value` is from `lowest` to `highest`, which is DBL_MAX where any finite one will do.
inline void require_between(std::string_view name, double value, double lowest, double highest) {
  require<ValueError>(std::isfinite(value), "{} is {}, but must be finite", name, value);
  require<ValueError>(value >= lowest, "{} is {}, but must be at least {}", name, value, lowest);
  require<ValueError>(value <= highest, "{} is {}, but must be at most {}", name, value, highest);
}

}  // namespace oneflow::detail
