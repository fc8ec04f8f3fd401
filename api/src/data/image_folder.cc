#include "oneflow/api/data/image_folder.h"

#include <algorithm>
#include <map>

#include "data/codecs.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::data {
namespace {

namespace fs = std::filesystem;
using detail::require;

// torchvision's. Those that cannot be decoded are listed too, and so get an error and are not lost in silence.
bool has_image_extension(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".jpg", ".jpeg", ".png",  ".ppm", ".bmp",
                                              ".pgm", ".tif",  ".tiff", ".webp"};
  std::string extension = path.extension();
  for (char& letter : extension)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return std::ranges::count(kExtensions, extension) > 0;
}

struct Contents {
  std::vector<std::string> folders;
  std::vector<std::string> images;
};

Contents contents_of(const fs::path& folder) {
  Contents contents;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::string name = entry.path().filename();
    if (name.starts_with('.') || name == "__MACOSX") continue;
    if (std::error_code broken_link; entry.is_directory(broken_link)) {
      contents.folders.push_back(std::move(name));
    } else if (has_image_extension(entry.path())) {
      contents.images.push_back(std::move(name));
    }
  }
  std::ranges::sort(contents.folders);
  std::ranges::sort(contents.images);
  return contents;
}

/// Adds the image names in each folder from `relative` down. `above` holds the folders that lead there.
void walk(const fs::path& root, const std::string& relative, std::vector<fs::path> above,
          std::map<std::string, std::vector<std::string>>& found) {
  const fs::path real = fs::canonical(root / relative);
  require<IoError>(std::ranges::count(above, real) == 0, R"("{}" is a link to a folder above it)", relative);
  above.push_back(real);
  Contents contents = contents_of(root / relative);
  found[relative] = std::move(contents.images);
  for (const std::string& folder : contents.folders) walk(root, fmt::format("{}/{}", relative, folder), above, found);
}

ImageList list_classes(const fs::path& root) {
  ImageList list = {root, contents_of(root).folders, {}};
  require<IoError>(!list.classes.empty(), "it has no folders; put the images of each class in a folder of its own");
  for (size_t label = 0; label < list.classes.size(); ++label) {
    std::map<std::string, std::vector<std::string>> found;
    walk(root, list.classes[label], {fs::canonical(root)}, found);
    for (const auto& [folder, names] : found) {
      for (const std::string& name : names)
        list.images.push_back({fmt::format("{}/{}", folder, name), static_cast<int64_t>(label)});
    }
  }
  require<IoError>(!list.images.empty(), "none of its {} folders holds a .jpg, .jpeg or .png file",
                   list.classes.size());
  return list;
}

}  // namespace

ImageList list_images(const fs::path& root) {
  return detail::in_context(fmt::format(R"(Cannot list images in "{}")", root.string()), [&] {
    try {
      return list_classes(root);
    } catch (const fs::filesystem_error& error) {
      const std::string where = error.path1() == root ? "" : fmt::format(R"("{}": )", error.path1().string());
      throw IoError(where + error.code().message());
    }
  });
}

int64_t ImageFolder::label(int64_t index) const {
  require_index(index);
  return list_.images[index].label;
}

fs::path ImageFolder::path(int64_t index) const {
  require_index(index);
  return list_.root / list_.images[index].path;
}

detail::Pixels ImageFolder::read(int64_t index, const detail::WindowChoice& choose) const {
  return detail::read_pixels(path(index), decode_, choose);
}

std::string ImageFolder::describe(int64_t index) const { return fmt::format(R"("{}")", path(index).string()); }

}  // namespace oneflow::data
