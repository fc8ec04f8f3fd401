#include "oneflow/core/scalar.h"

#include <fmt/core.h>

namespace oneflow {

std::string to_string(const Scalar& scalar) {
  if (scalar.dtype() == bool_) return scalar.to<bool>() ? "true" : "false";
  return scalar.is_floating_point() ? fmt::format("{}", scalar.to<double>()) : std::to_string(scalar.to<int64_t>());
}

}  // namespace oneflow
