#include "common/ranks.h"

#include "oneflow/functional/creation.h"
#include "oneflow/functional/global.h"

namespace oneflow::tools {

double first_ranks_value(double value) {
  return distribute(tensor(value, {.dtype = float64}), Placement::all(), sbp::broadcast).item<double>();
}

}  // namespace oneflow::tools
