#pragma once

#include <oneflow/core/sbp.h>

#include <string_view>

// Reads shapes and layouts as the library prints them. Bad text is a ValueError that says where.

namespace oneflow::tools {

/// "(8, 4)", with or without the brackets.
Shape parse_shape(std::string_view text);

/// "S(0) on cpu[0..7]", or an SBP alone, which is then on `fallback`.
Layout parse_layout(std::string_view text, const Placement& fallback);

/// CPU ranks from 0; no placement if `count` is 0.
Placement first_ranks(int count);

}  // namespace oneflow::tools
