#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace oneflow::testing {

/// The path of a committed fixture, given from tests/data.
std::filesystem::path data_path(std::string_view name);

std::string read_file(const std::filesystem::path& path);

/// A new folder that is removed, with all in it, at the end of its scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  /// Makes or replaces a file in the folder, and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view bytes) const;
  /// The sorted names of what the folder holds, hidden files too.
  std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace oneflow::testing
