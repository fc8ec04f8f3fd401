#pragma once

#include <string>
#include <vector>

#include "oneflow/api/io/state_dict.h"

namespace oneflow::tools {

/// What a --weights flag names: a checkpoint in any format, from under the prefix that has the most of the model's
/// `keys`. What is elsewhere in the file, such as an optimiser's state, is not read.
StateDict load_weights(const std::string& path, const std::vector<std::string>& keys);

}  // namespace oneflow::tools
