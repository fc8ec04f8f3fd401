#pragma once

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "oneflow/api/data/image.h"
#include "oneflow/api/data/image_dataset.h"

namespace oneflow::data {

/// A file, and the position of its class.
struct LabeledImage {
  std::string path;  ///< From the root.
  int64_t label;
};

/// The files of an ImageFolder.
struct ImageList {
  std::filesystem::path root;
  std::vector<std::string> classes;
  std::vector<LabeledImage> images;
};

/// The images under `root`, which has a folder for each class, in torchvision's order. Hidden entries, __MACOSX and
/// files without an image's extension are passed over. Throws IoError if there are no images.
ONEFLOW_API ImageList list_images(const std::filesystem::path& root);

/// Image files, read when they are asked for.
class ONEFLOW_API ImageFolder final : public ImageDataset {
 public:
  /// Lists `root` as list_images does.
  explicit ImageFolder(const std::filesystem::path& root, Transform transform = {}, const DecodeOptions& decode = {})
      : ImageFolder(list_images(root), std::move(transform), decode) {}
  /// For a list that has been changed, as to hold images out.
  explicit ImageFolder(ImageList list, Transform transform = {}, const DecodeOptions& decode = {})
      : ImageDataset(std::move(transform)), list_(std::move(list)), decode_(decode) {}

  int64_t size() const override { return static_cast<int64_t>(list_.images.size()); }
  int64_t label(int64_t index) const override;
  /// The names, by label.
  const std::vector<std::string>& classes() const { return list_.classes; }
  std::filesystem::path path(int64_t index) const;  ///< The file of a sample.

 private:
  detail::Pixels read(int64_t index, const std::function<detail::Window(Size2d)>& choose) const override;
  std::string describe(int64_t index) const override;

  ImageList list_;
  DecodeOptions decode_;
};

}  // namespace oneflow::data
