#pragma once

#include <fmt/core.h>

#include <string>
#include <type_traits>
#include <utility>

#include "oneflow/core/error.h"

namespace oneflow::detail {

namespace printing {

/// Hides oneflow::to_string from all but the library's own types: a string would convert to a Device.
void to_string() = delete;

/// The library's own types reach fmt through their to_string, which keeps fmt's large headers out of every file.
template <class T>
decltype(auto) printable(const T& value) {
  if constexpr (requires { to_string(value); }) {
    return to_string(value);
  } else {
    return value;
  }
}

}  // namespace printing

using printing::printable;

template <class... Args>
using Message = fmt::format_string<decltype(printable(std::declval<const Args&>()))...>;

/// Throws an `E` with a formatted message.
template <class E, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(Message<Args...> message, const Args&... args) {
  throw E(fmt::format(message, printable(args)...));
}

/// Throws an `E` unless `condition` holds. The message is formatted only then.
template <class E, class... Args>
void require(bool condition, Message<Args...> message, const Args&... args) {
  if (!condition) [[unlikely]] {
    fail<E>(message, args...);
  }
}

/// From a handler: rethrows an Error with `context` before its message, and a failed `new` as an OutOfMemoryError.
[[noreturn]] ONEFLOW_API void rethrow_in_context(std::string_view context);

/// Runs `body`, and passes what it throws through rethrow_in_context.
template <class Body>
decltype(auto) in_context(std::string_view context, const Body& body) {
  try {
    return body();
  } catch (const std::exception&) {
    rethrow_in_context(context);
  }
}

}  // namespace oneflow::detail
