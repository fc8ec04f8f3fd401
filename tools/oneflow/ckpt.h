#pragma once

#include <optional>
#include <string>

#include "oneflow/core/dtype.h"

// What the subcommands of `oneflow ckpt` do.

namespace oneflow::tools {

void inspect(const std::string& path, bool as_json);

/// Prints each difference, and throws if there is one.
void diff(const std::string& first, const std::string& second);

/// `dtype` is for the floating-point tensors.
void convert(const std::string& input, const std::string& output, const std::string& prefix,
             std::optional<DType> dtype);

}  // namespace oneflow::tools
