#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "oneflow/core/export.h"

// Environment variables. An empty one counts as unset, and a bad value is a ValueError that names the variable.
// Each call reads the environment again, so a hot path keeps the answer in a static.

namespace oneflow::detail {

std::optional<std::string> env_string(const char* name);

/// Takes 1, true, on and yes, or 0, false, off and no, in any case.
ONEFLOW_API bool env_flag(const char* name, bool if_unset = false);

/// Takes a decimal integer from `lowest` to `highest`.
std::optional<int64_t> env_integer(const char* name, int64_t lowest, int64_t highest);

/// Takes a number from `lowest` to `highest`.
std::optional<double> env_number(const char* name, double lowest, double highest);

}  // namespace oneflow::detail
