#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace oneflow::tools {

/// Reads the names of `count` classes from UTF-8 text, one to a line. A byte order mark, blank lines and space around
/// a name are ignored, and any line ending will do. Throws an IoError that names the path and the cause.
std::vector<std::string> read_labels(const std::string& path, int64_t count);

}  // namespace oneflow::tools
