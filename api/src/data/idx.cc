#include "oneflow/api/data/idx.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "data/pixels.h"
#include "io/content.h"
#include "io/file.h"
#include "oneflow/core/internal/check.h"
#include "oneflow/functional/creation.h"

namespace oneflow::data {
namespace {

namespace fs = std::filesystem;
using detail::require;

constexpr uint8_t kUnsignedBytes = 0x08;
constexpr double kMostCompression = 1032;  // Of deflate.

/// zlib passes a file that is not gzipped through as it is.
class Stream {
 public:
  explicit Stream(const fs::path& path) : file_(gzopen(path.c_str(), "rbe"), gzclose) {
    require<IoError>(file_ != nullptr, "it cannot be opened");
  }

  /// Returns whether there were that many bytes.
  bool read(void* bytes, size_t count) {
    const size_t got = gzfread(bytes, 1, count, file_.get());
    int status = Z_OK;
    gzerror(file_.get(), &status);
    require<IoError>(status != Z_BUF_ERROR, "it is cut off");
    require<IoError>(status == Z_OK, "its compressed data is damaged");
    return got == count;
  }

 private:
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
};

Tensor parse_idx(const fs::path& path) {
  const detail::InputFile file(path);
  Stream stream(path);
  uint8_t magic[4] = {};
  require<IoError>(stream.read(magic, sizeof(magic)) && magic[0] == 0 && magic[1] == 0 && magic[3] <= kMaxDims,
                   "it is {}, not IDX data", describe(detail::recognize(file.head())));
  require<IoError>(magic[2] == kUnsignedBytes, "its elements are of type {:#04x}, not unsigned bytes", magic[2]);
  Shape shape;
  double bytes = 1;
  while (shape.size() < magic[3]) {
    uint8_t size[4] = {};
    require<IoError>(stream.read(size, sizeof(size)), "it is cut off");
    shape.push_back(int64_t{size[0]} << 24 | size[1] << 16 | size[2] << 8 | size[3]);
    bytes *= static_cast<double>(std::max<int64_t>(shape.back(), 1));
  }
  require<IoError>(bytes <= kMaxIdxBytes, "its shape {} is over the limit of {} bytes", shape, kMaxIdxBytes);
  require<IoError>(static_cast<double>(shape.numel()) <= kMostCompression * static_cast<double>(file.size()),
                   "it is cut off");
  Tensor values = empty(shape, {.dtype = uint8});
  require<IoError>(stream.read(values.data_ptr(), shape.numel()), "it is cut off");
  // Reading on also makes zlib check the checksum.
  require<IoError>(!stream.read(magic, 1), "it holds more than its shape {} needs", shape);
  return values;
}

/// Some unpacking programs turn the last dash into a dot.
std::optional<fs::path> find_file(const fs::path& folder, Split split, std::string_view what, int dims) {
  for (const char* suffix : {"", ".gz"}) {
    for (const char mark : {'-', '.'}) {
      fs::path path = folder / fmt::format("{}-{}{}idx{}-ubyte{}", split == Split::train ? "train" : "t10k", what, mark,
                                           dims, suffix);
      if (std::error_code absent; fs::is_regular_file(path, absent)) return path;
    }
  }
  return {};
}

fs::path require_file(const fs::path& folder, Split split, std::string_view what, int dims) {
  if (std::optional<fs::path> path = find_file(folder, split, what, dims)) return *path;
  detail::fail<IoError>(R"("{}" has no {}-{}-idx{}-ubyte, with or without .gz)", folder.string(),
                        split == Split::train ? "train" : "t10k", what, dims);
}

Tensor read_images(const fs::path& path) {
  Tensor images = read_idx(path);
  require<IoError>(images.dim() == 3 && images.numel() > 0, R"("{}" has shape {}, not that of images)", path.string(),
                   images.shape());
  return images;
}

PreprocessOptions at_own_size(const Tensor& images) {
  return {.size = std::min(images.size(1), images.size(2)), .crop = {images.size(1), images.size(2)}};
}

}  // namespace

Tensor read_idx(const fs::path& path) {
  return detail::in_context(fmt::format(R"(Cannot read IDX file "{}")", path.string()),
                            [&] { return parse_idx(path); });
}

IdxDataset::IdxDataset(const fs::path& folder, Split split, std::optional<Transform> transform)
    : IdxDataset(read_images(require_file(folder, split, "images", 3)), folder, split, std::move(transform)) {}

IdxDataset::IdxDataset(Tensor images, const fs::path& folder, Split split, std::optional<Transform> transform)
    : ImageDataset(transform ? std::move(*transform) : at_own_size(images)), images_(std::move(images)) {
  const fs::path path = require_file(folder, split, "labels", 1);
  labels_ = read_idx(path);
  require<IoError>(labels_.shape() == Shape{images_.size(0)}, R"("{}" has shape {}, but there are {} images)",
                   path.string(), labels_.shape(), images_.size(0));
}

bool IdxDataset::is_in(const fs::path& folder) { return find_file(folder, Split::train, "images", 3).has_value(); }

int64_t IdxDataset::label(int64_t index) const {
  require_index(index);
  return labels_.data_ptr<uint8_t>()[index];
}

detail::Pixels IdxDataset::read(int64_t index, const std::function<detail::Window(Size2d)>& choose) const {
  const auto pixels = detail::Pixels::allocate({images_.size(1), images_.size(2)});
  const int64_t count = pixels.height * pixels.width;
  const uint8_t* grey = images_.data_ptr<uint8_t>() + index * count;
  for (int64_t i = 0; i < count; ++i) std::fill_n(pixels.data + i * detail::kChannels, detail::kChannels, grey[i]);
  return choose ? pixels.crop(choose(pixels.size())) : pixels;
}

std::string IdxDataset::describe(int64_t index) const { return fmt::format("image {}", index); }

}  // namespace oneflow::data
