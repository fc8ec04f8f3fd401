#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "oneflow/api/data/idx.h"
#include "oneflow/api/data/image_folder.h"

namespace oneflow::tools {

/// What DATA holds, in any of its three layouts.
class TrainingData {
 public:
  /// Throws IoError, or ValueError for data that cannot be trained on.
  explicit TrainingData(const std::filesystem::path& folder);

  const std::vector<std::string>& classes() const { return classes_; }
  bool is_idx() const { return idx_[0] != nullptr; }
  int64_t count(data::Split split) const;
  /// The counts, and a checksum of the names and labels: equal wherever the same data lies.
  std::string fingerprint() const;

  /// For validation, and for using the model afterwards: its `usual` steps, scaled to `size`. IDX images have their
  /// own.
  data::PreprocessOptions preprocess(data::PreprocessOptions usual, int64_t size) const;
  std::shared_ptr<const data::Dataset> dataset(data::Split split, const data::PreprocessOptions& steps) const;

 private:
  void open_idx(const std::filesystem::path& folder);
  void open_folders(const std::filesystem::path& folder);

  std::vector<std::string> classes_;
  // By split. One of the two is empty.
  std::shared_ptr<const data::IdxDataset> idx_[2];
  data::ImageList lists_[2];
};

}  // namespace oneflow::tools
