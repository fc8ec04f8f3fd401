#include "oneflow/core/internal/env.h"

#include <cctype>
#include <charconv>
#include <cstdlib>

#include "oneflow/core/internal/check.h"

namespace oneflow::detail {
namespace {

template <class T>
std::optional<T> env_in_range(const char* name, std::string_view kind, T lowest, T highest) {
  const std::optional<std::string> text = env_string(name);
  if (!text) return std::nullopt;
  T value = 0;
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, value);
  require<ValueError>(error == std::errc() && stop == end && value >= lowest && value <= highest,
                      R"({} is "{}": expected {} from {} to {})", name, *text, kind, lowest, highest);
  return value;
}

}  // namespace

std::optional<std::string> env_string(const char* name) {
  const char* value = std::getenv(name);
  if (!value || !*value) return std::nullopt;
  return value;
}

bool env_flag(const char* name, bool if_unset) {
  const std::optional<std::string> text = env_string(name);
  if (!text) return if_unset;
  std::string word = *text;
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (word == "1" || word == "true" || word == "on" || word == "yes") return true;
  require<ValueError>(word == "0" || word == "false" || word == "off" || word == "no", R"({} is "{}": expected 1 or 0)",
                      name, *text);
  return false;
}

std::optional<int64_t> env_integer(const char* name, int64_t lowest, int64_t highest) {
  return env_in_range(name, "an integer", lowest, highest);
}

std::optional<double> env_number(const char* name, double lowest, double highest) {
  return env_in_range(name, "a number", lowest, highest);
}

}  // namespace oneflow::detail
