#include "oneflow/core/error.h"

#include <string>

namespace oneflow {

void Error::add_context(std::string_view context) {
  std::runtime_error::operator=(std::runtime_error(std::string(context) + ": " + what()));
}

}  // namespace oneflow
