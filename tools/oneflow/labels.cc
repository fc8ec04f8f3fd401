#include "labels.h"

#include <fmt/core.h>
#include <oneflow/oneflow.h>

#include <cerrno>
#include <fstream>
#include <locale>
#include <sstream>
#include <string_view>
#include <system_error>

namespace oneflow::tools {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Zero bytes are valid UTF-8, but in a text file they mean UTF-16.
bool is_utf8_text(const std::string& line) {
  const std::u8string bytes(line.begin(), line.end());
  const auto& utf8 = std::use_facet<std::codecvt<char32_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::mbstate_t state = {};
  const int valid = utf8.length(state, bytes.data(), bytes.data() + bytes.size(), bytes.size());
  return static_cast<size_t>(valid) == bytes.size() && line.find('\0') == std::string::npos;
}

std::string trim(const std::string& line) {
  const size_t first = line.find_first_not_of(" \t");
  return first == std::string::npos ? "" : line.substr(first, line.find_last_not_of(" \t") - first + 1);
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path, int64_t count) {
  const auto error = [&](std::string_view cause) {
    return IoError(fmt::format(R"(Cannot read labels "{}": {})", path, cause));
  };
  std::vector<std::string> labels;
  std::ifstream file(path, std::ios::binary);
  int64_t number = 0;
  for (std::string text; std::getline(file, text);) {
    if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
    if (!text.ends_with('\r')) text += '\r';
    // Some spreadsheets on the Mac still end lines with CR alone.
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line, '\r');) {
      ++number;
      if (!is_utf8_text(line)) throw error(fmt::format("line {} is not UTF-8 text; save the file as UTF-8", number));
      if (std::string label = trim(line); !label.empty()) labels.push_back(std::move(label));
    }
  }
  if (!file.eof()) throw error(std::generic_category().message(errno));

  if (std::ssize(labels) != count) {
    const bool one_extra = std::ssize(labels) == count + 1;
    throw error(fmt::format("it has {} labels, but the weights have {} classes; expected one name per line{}",
                            labels.size(), count, one_extra ? ", with no heading or background class" : ""));
  }
  return labels;
}

}  // namespace oneflow::tools
