#include "training_data.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "oneflow/core/error.h"
#include "oneflow/functional/reduce.h"

namespace oneflow::tools {
namespace {

namespace fs = std::filesystem;
using data::ImageList;
using data::Split;

constexpr size_t kHeldOutOneIn = 5;
// ImageNet's 0.08 is for hundreds of epochs on a million images, and often crops the subject away.
constexpr data::Range kCropScale = {0.35, 1};

size_t slot(Split split) { return static_cast<size_t>(split); }

// A class may be called "train" or "test" too, but it holds images and not folders.
bool holds_classes(const fs::path& folder) {
  std::error_code absent;
  return std::ranges::any_of(fs::directory_iterator(folder, absent), [&](const fs::directory_entry& entry) {
    const std::string name = entry.path().filename();
    return !name.starts_with('.') && name != "__MACOSX" && entry.is_directory(absent);
  });
}

/// Takes out every fifth image of each class, from its second on.
ImageList hold_out(ImageList& train) {
  ImageList held = {train.root, train.classes, {}};
  std::vector<size_t> seen(train.classes.size());
  for (data::LabeledImage& image : std::exchange(train.images, {})) {
    (seen[image.label]++ % kHeldOutOneIn == 1 ? held : train).images.push_back(std::move(image));
  }
  if (held.images.empty())
    throw ValueError(fmt::format(R"(no class in "{}" has an image to spare for validation)", train.root.string()));
  return held;
}

/// The labels follow the classes' names, since validation may lack some classes.
ImageList relabelled(ImageList val, const ImageList& train) {
  for (data::LabeledImage& image : val.images) {
    const std::string& name = val.classes[image.label];
    const auto found = std::ranges::lower_bound(train.classes, name);
    if (found == train.classes.end() || *found != name) {
      throw ValueError(
          fmt::format(R"("{}" has the class "{}", but "{}" does not)", val.root.string(), name, train.root.string()));
    }
    image.label = found - train.classes.begin();
  }
  val.classes = train.classes;
  return val;
}

}  // namespace

TrainingData::TrainingData(const fs::path& folder) {
  data::IdxDataset::is_in(folder) ? open_idx(folder) : open_folders(folder);
  if (classes_.size() < 2) {
    throw ValueError(fmt::format(R"("{}" has only the class "{}"; DATA needs a folder for each of two or more)",
                                 folder.string(), classes_[0]));
  }
}

void TrainingData::open_idx(const fs::path& folder) {
  int highest = 0;
  for (const Split split : {Split::train, Split::test}) {
    idx_[slot(split)] = std::make_shared<data::IdxDataset>(folder, split);
    highest = std::max(highest, amax(idx_[slot(split)]->labels()).item<int>());
  }
  for (int label = 0; label <= highest; ++label) classes_.push_back(std::to_string(label));
}

void TrainingData::open_folders(const fs::path& folder) {
  auto& [train, val] = lists_;
  const bool is_split = holds_classes(folder / "train");
  train = data::list_images(is_split ? folder / "train" : folder);
  classes_ = train.classes;
  for (const char* name : {"val", "valid", "validation", "test"}) {
    if (!is_split || !holds_classes(folder / name)) continue;
    val = relabelled(data::list_images(folder / name), train);
    return;
  }
  val = hold_out(train);
}

int64_t TrainingData::count(Split split) const {
  return is_idx() ? idx_[slot(split)]->size() : std::ssize(lists_[slot(split)].images);
}

std::string TrainingData::fingerprint() const {
  uLong checksum = 0;
  const auto add = [&](const void* bytes, size_t size) {
    checksum = crc32_z(checksum, static_cast<const Bytef*>(bytes), size);
  };
  for (const std::string& name : classes_) add(name.c_str(), name.size() + 1);
  for (const Split split : {Split::train, Split::test}) {
    for (const data::LabeledImage& image : lists_[slot(split)].images) add(image.path.c_str(), image.path.size() + 1);
    if (!is_idx()) continue;
    for (const Tensor& bytes : {idx_[slot(split)]->images(), idx_[slot(split)]->labels()})
      add(bytes.data_ptr(), bytes.numel());
  }
  return fmt::format("{} training and {} validation images in {} classes, checksum {:08x}", count(Split::train),
                     count(Split::test), classes_.size(), checksum);
}

data::PreprocessOptions TrainingData::preprocess(data::PreprocessOptions usual, int64_t size) const {
  usual.size = size * usual.size / usual.crop.height;
  usual.crop = size;
  if (!is_idx()) return usual;
  const Shape shape = idx_[0]->images().shape();
  return {.size = std::min(shape[1], shape[2]), .crop = {shape[1], shape[2]}};
}

std::shared_ptr<const data::Dataset> TrainingData::dataset(Split split, const data::PreprocessOptions& steps) const {
  if (is_idx()) return idx_[slot(split)];
  if (split == Split::test) return std::make_shared<data::ImageFolder>(lists_[slot(split)], steps);
  return std::make_shared<data::ImageFolder>(
      lists_[slot(split)],
      data::AugmentOptions{.size = steps.crop, .crop = {.scale = kCropScale}, .mean = steps.mean, .std = steps.std});
}

}  // namespace oneflow::tools
