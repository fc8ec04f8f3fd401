#include "oneflow/api/distributed/explain.h"

#include <algorithm>

#include "oneflow/boxing/plan.h"
#include "oneflow/core/internal/check.h"

namespace oneflow {

using namespace detail;

std::string explain_boxing(const Shape& shape, const Layout& from, const Layout& to, const ExplainOptions& options) {
  return in_context("explain_boxing", [&] {
    checked_byte_size(shape, options.dtype);
    for (const Layout& layout : {from, to}) {
      check_layout(shape, layout);
      require<PlacementError>(options.dtype != bool_ || std::ranges::count(layout.sbp, sbp::partial_sum) == 0,
                              "a bool tensor cannot be a partial sum");
    }
    const int rank = options.rank.value_or(-1);
    require<ValueError>(!options.rank || from.placement.contains(rank) || to.placement.contains(rank),
                        "rank {} is in neither placement", rank);
    return explain_plans(shape, options.dtype, from, to, rank);
  });
}

}  // namespace oneflow
