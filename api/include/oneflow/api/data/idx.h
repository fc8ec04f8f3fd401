#pragma once

#include <filesystem>
#include <optional>

#include "oneflow/api/data/image_dataset.h"

namespace oneflow::data {

/// The most bytes of data in an IDX file.
inline constexpr int64_t kMaxIdxBytes = int64_t{16} << 30;

/// The uint8 array in an IDX file, gzipped or not. Throws an IoError that names the path and the cause.
ONEFLOW_API Tensor read_idx(const std::filesystem::path& path);

enum class Split : uint8_t { train, test };  ///< Which pair of files to read.

/// MNIST, Fashion-MNIST or another set of grey images in their four IDX files, held in memory. The grey is repeated in
/// three channels.
class ONEFLOW_API IdxDataset final : public ImageDataset {
 public:
  /// Without a transform, images keep their size and are normalised as by preprocess. Throws IoError.
  IdxDataset(const std::filesystem::path& folder, Split split, std::optional<Transform> transform = {});

  /// Whether `folder` holds a file of training images under one of the usual names.
  static bool is_in(const std::filesystem::path& folder);

  int64_t size() const override { return labels_.size(0); }
  int64_t label(int64_t index) const override;
  /// (N, H, W) and (N), in uint8.
  const Tensor& images() const { return images_; }
  const Tensor& labels() const { return labels_; }

 private:
  IdxDataset(Tensor images, const std::filesystem::path& folder, Split split, std::optional<Transform> transform);

  detail::Pixels read(int64_t index, const std::function<detail::Window(Size2d)>& choose) const override;
  std::string describe(int64_t index) const override;

  Tensor images_;
  Tensor labels_;
};

}  // namespace oneflow::data
