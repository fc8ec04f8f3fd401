#pragma once

#include <string_view>

#include "oneflow/core/internal/check.h"

namespace oneflow::detail {

/// Runs `body`. Its errors gain the file's name, and those about the file become CheckpointErrors that end in `advice`.
template <class Body>
auto with_file(std::string_view verb, std::string_view name, std::string_view advice, const Body& body) {
  return in_context(fmt::format(R"(Cannot {} file "{}")", verb, name), [&] {
    try {
      return body();
    } catch (const IoError& error) {
      fail<CheckpointError>("{}{}", error.what(), advice);
    }
  });
}

}  // namespace oneflow::detail
