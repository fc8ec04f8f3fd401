#include "oneflow/core/error.h"

#include <string>

#include "oneflow/core/internal/check.h"

namespace oneflow {

void Error::add_context(std::string_view context) {
  std::runtime_error::operator=(std::runtime_error(std::string(context) + ": " + what()));
}

void detail::rethrow_in_context(std::string_view context) {
  try {
    throw;
  } catch (Error& error) {
    error.add_context(context);
    throw;
  } catch (const std::bad_alloc&) {
    fail<OutOfMemoryError>("{}: cannot allocate memory on cpu", context);
  }
}

}  // namespace oneflow
