#pragma once

#include <optional>
#include <string>

#include "oneflow/core/dtype.h"
#include "oneflow/core/sbp.h"

namespace oneflow {

/// Options of explain_boxing.
struct ExplainOptions {
  DType dtype = float32;
  std::optional<int> rank = {};  ///< Lists this rank alone, with every step.
};

/// The steps of each rank, and the bytes that it sends and receives, when a tensor of `shape` changes its layout.
/// Long lists are cut short. No ranks need be running. Throws PlacementError, ShapeError or ValueError.
ONEFLOW_API std::string explain_boxing(const Shape& shape, const Layout& from, const Layout& to,
                                       const ExplainOptions& options = {});

}  // namespace oneflow
