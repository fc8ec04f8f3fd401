#include "io/formats/safetensors_metadata.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "io/json.h"
#include "io/limits.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail::safetensors {
namespace {

constexpr const char* kKindsKey = "__kinds__";
// In the order of PlainValue and of Container.
constexpr std::array<std::string_view, 5> kValueKinds = {"None", "bool", "int", "float", "str"};
constexpr std::array<std::string_view, 4> kContainerKinds = {"dict", "numbered", "list", "tuple"};

template <class Number>
PlainValue parse_number(const std::string& name, const std::string& text) {
  Number number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || *stop != '\0') fail<CheckpointError>("its metadata {} is not a number", quote(name));
  return number;
}

class KindsReader final : public JsonVisitor {
 public:
  Strings kinds;

  void open(int depth, bool is_object) override {
    if (depth > 0 || !is_object) other(depth);
  }
  void key(int /*depth*/, const std::string& name) override { name_ = name; }
  void text(int depth, const std::string& kind) override {
    if (depth == 0 || kinds.size() > 2 * kMaxEntries) other(depth);
    kinds[name_] = kind;
  }
  void other(int /*depth*/) override { fail<CheckpointError>("its metadata {} is damaged", kKindsKey); }

 private:
  std::string name_;
};

}  // namespace

std::string as_json(const Strings& strings) {
  std::string text = "{";
  for (const auto& [name, value] : strings) {
    text += fmt::format("{}{}:{}", text.size() > 1 ? "," : "", json_string(name), json_string(value));
  }
  return text + '}';
}

Strings encode_metadata(const Metadata& metadata, const Nesting& nesting) {
  require<CheckpointError>(!metadata.contains(kKindsKey), R"(the name "{}" is reserved)", kKindsKey);
  // The transformers package refuses a file that does not say whose conventions it follows.
  Strings strings = {{"format", "pt"}};
  Strings kinds;
  for (const auto& [name, container] : nesting) kinds[name] = kContainerKinds[static_cast<size_t>(container)];
  for (const auto& [name, value] : metadata) {
    strings[name] = plain_text(value);
    if (!std::holds_alternative<std::string>(value) || name == "format") kinds[name] = kValueKinds[value.index()];
  }
  if (!kinds.empty()) strings[kKindsKey] = as_json(kinds);
  return strings;
}

void decode_metadata(Strings strings, Metadata& metadata, Nesting& nesting) {
  KindsReader reader;
  if (const auto kinds = strings.extract(kKindsKey)) parse_json(kinds.mapped(), "list of kinds", reader);
  // It describes the file, and would be a stray key in a state dict that is saved again for PyTorch.
  const auto format = strings.find("format");
  if (format != strings.end() && format->second == "pt" && reader.kinds["format"] != "str") strings.erase(format);
  for (auto& [name, text] : strings) {
    const auto found = reader.kinds.find(name);
    const std::string_view kind = found == reader.kinds.end() ? std::string_view() : found->second;
    PlainValue& value = metadata[name];
    if (kind == "bool") {
      value = text == "True";
    } else if (kind == "int") {
      value = parse_number<int64_t>(name, text);
    } else if (kind == "float") {
      value = parse_number<double>(name, text);
    } else if (kind != "None") {
      value = std::move(text);
    }
  }
  for (const auto& [name, kind] : reader.kinds) {
    const auto* container = std::ranges::find(kContainerKinds, kind);
    if (container != kContainerKinds.end()) nesting[name] = static_cast<Container>(container - kContainerKinds.begin());
  }
}

}  // namespace oneflow::detail::safetensors
