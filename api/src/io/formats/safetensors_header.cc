#include "io/safetensors_header.h"

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <unordered_set>
#include <utility>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/meta.h"

namespace oneflow::detail::safetensors {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadata = "__metadata__";
// In the order of DType.
constexpr std::array<std::string_view, 10> kDTypeNames = {"BOOL", "U8",  "I8",   "I16", "I32",
                                                          "I64",  "F16", "BF16", "F32", "F64"};

// Takes the parser's events one by one. A document tree would hide duplicate keys, lose their order, and take many
// times the header's size in memory.
class HeaderReader final : public Json::json_sax_t {
 public:
  std::vector<Entry> take_entries() { return std::move(entries_); }

  bool start_object(size_t /*size*/) override { return enter(depth_ <= kInHeader); }
  bool start_array(size_t /*size*/) override { return enter(depth_ == kInEntry && field_ != dtype); }
  bool end_array() override { return leave(); }
  bool end_object() override {
    if (depth_ == kInEntry && !in_metadata_) finish_entry();
    return leave();
  }

  bool key(std::string& name) override {
    if (depth_ == kInHeader) start_entry(name);
    if (depth_ == kInEntry && !in_metadata_) start_field(name);
    return true;
  }

  bool string(std::string& value) override {
    if (!accept(depth_ == kInEntry && field_ == dtype)) return true;
    const auto* name = std::ranges::find(kDTypeNames, value);
    if (name == kDTypeNames.end()) refuse(fmt::format("has the unsupported dtype {}", quote(value)));
    entries_.back().dtype = static_cast<DType>(name - kDTypeNames.begin());
    return true;
  }

  bool number_unsigned(uint64_t value) override {
    if (!accept(depth_ == kInList && value <= uint64_t{std::numeric_limits<int64_t>::max()})) return true;
    Entry& entry = entries_.back();
    if (field_ == shape) {
      if (entry.shape.size() == kMaxDims) refuse(fmt::format("has more than {} dims", kMaxDims));
      entry.shape.push_back(static_cast<int64_t>(value));
    } else {
      (offset_count_++ == 0 ? entry.begin : entry.end) = value;
    }
    return true;
  }

  bool number_integer(int64_t /*negative*/) override { return skip(); }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return skip(); }
  bool boolean(bool /*value*/) override { return skip(); }
  bool null() override { return skip(); }
  bool binary(Json::binary_t& /*value*/) override { return skip(); }

  bool parse_error(size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
    fail<CheckpointError>("its header is damaged: the JSON is invalid at byte {} of it", position);
  }

 private:
  enum Field : uint8_t { dtype, shape, data_offsets, other };
  static constexpr std::array<std::string_view, 3> kFieldNames = {"dtype", "shape", "data_offsets"};
  static constexpr std::array<std::string_view, 3> kFieldForms = {"a string", "a list of sizes from 0 to 2^63 - 1",
                                                                  "two offsets from 0 to 2^63 - 1"};
  static constexpr int kInHeader = 1;
  static constexpr int kInEntry = 2;
  static constexpr int kInList = 3;

  [[noreturn]] void refuse(std::string_view fault) const {
    fail<CheckpointError>("tensor {} {}", quote(entries_.back().name), fault);
  }
  [[noreturn]] void refuse_field(Field field) const {
    refuse(fmt::format(R"(has a bad "{}": expected {})", kFieldNames.at(field), kFieldForms.at(field)));
  }

  // Whether the value now being read is wanted. If so, it must be of the kind `expected` at its place.
  bool accept(bool expected) const {
    if (in_metadata_ || (depth_ >= kInEntry && field_ == other)) return false;
    if (expected) return true;
    require<CheckpointError>(depth_ > 0, "its header is not a JSON object");
    if (depth_ == kInHeader) refuse("is not described by a JSON object");
    refuse_field(field_);
  }
  bool skip() const { return !accept(false); }

  bool enter(bool expected) {
    accept(expected);
    require<CheckpointError>(++depth_ <= kMaxNesting, "its header is nested more than {} levels deep", kMaxNesting);
    return true;
  }
  bool leave() {
    --depth_;
    return true;
  }

  void start_entry(const std::string& name) {
    if (!names_.insert(name).second) fail<CheckpointError>("its header has a duplicate entry {}", quote(name));
    in_metadata_ = name == kMetadata;
    if (in_metadata_) return;
    require<CheckpointError>(entries_.size() < kMaxEntries, "it has more than {} tensors", kMaxEntries);
    entries_.push_back({.name = name});
    seen_ = {};
    offset_count_ = 0;
  }

  void start_field(const std::string& name) {
    field_ = static_cast<Field>(std::ranges::find(kFieldNames, name) - kFieldNames.begin());
    if (field_ != other && std::exchange(seen_[field_], true)) refuse(fmt::format(R"(has a duplicate "{}")", name));
  }

  void finish_entry() const {
    for (const Field field : {dtype, shape, data_offsets}) {
      if (!seen_[field]) refuse(fmt::format(R"(has no "{}")", kFieldNames[field]));
    }
    if (offset_count_ != 2) refuse_field(data_offsets);
    const Entry& entry = entries_.back();
    if (entry.end < entry.begin) refuse("ends before it begins");
    uint64_t bytes = 0;
    try {
      bytes = checked_byte_size(entry.shape, entry.dtype);
    } catch (const ShapeError&) {
      refuse(fmt::format("has the impossibly large shape {}", to_string(entry.shape)));
    }
    if (bytes != entry.end - entry.begin) {
      refuse(fmt::format("needs {} bytes for {} of shape {}, but its range has {}", bytes, to_string(entry.dtype),
                         to_string(entry.shape), entry.end - entry.begin));
    }
  }

  std::vector<Entry> entries_;
  std::unordered_set<std::string> names_;
  int depth_ = 0;
  bool in_metadata_ = false;
  Field field_ = other;
  std::array<bool, 3> seen_ = {};
  int offset_count_ = 0;
};

std::string name_as_json(const std::string& name) {
  require<CheckpointError>(name != kMetadata, R"(safetensors reserves the name "{}")", kMetadata);
  try {
    return Json(name).dump();
  } catch (const Json::type_error&) {
    fail<CheckpointError>("the name {} is not UTF-8", quote(name));
  }
}

}  // namespace

std::vector<Entry> parse_header(std::string_view text) {
  HeaderReader reader;
  Json::sax_parse(text, &reader);
  return reader.take_entries();
}

std::string format_header(const std::vector<Entry>& entries) {
  require<CheckpointError>(entries.size() <= kMaxEntries, "there are more than {} tensors", kMaxEntries);
  // The transformers package refuses a file that does not say whose conventions it follows.
  std::string text = R"({"__metadata__":{"format":"pt"})";
  for (const Entry& entry : entries) {
    const Json fields = {{"dtype", kDTypeNames[static_cast<size_t>(entry.dtype)]},
                         {"shape", std::vector<int64_t>(entry.shape.begin(), entry.shape.end())},
                         {"data_offsets", {entry.begin, entry.end}}};
    text += fmt::format(",{}:{}", name_as_json(entry.name), fields.dump());
  }
  text += '}';
  text.resize((text.size() + 7) / 8 * 8, ' ');
  require<CheckpointError>(text.size() <= kMaxHeaderBytes, "the header would have {} bytes, over the limit of {}",
                           text.size(), kMaxHeaderBytes);
  return text;
}

std::string quote(std::string_view name) {
  constexpr size_t kMaxShown = 200;
  const std::string shown = std::string(name.substr(0, kMaxShown)) + (name.size() > kMaxShown ? "..." : "");
  return Json(shown).dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace oneflow::detail::safetensors
