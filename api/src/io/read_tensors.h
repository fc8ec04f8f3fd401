#pragma once

#include <vector>

#include "io/listing.h"

namespace oneflow::detail {

/// Reads each tensor, and gives it its entry's dtype on `device`. Those that share a block share memory, as they did
/// when saved. Beside the results, it holds only the one block that is being cast or moved. Throws IoError.
std::vector<Tensor> read_tensors(const std::vector<Listed>& tensors, Device device);

}  // namespace oneflow::detail
