#include "functional/ops/reference.h"

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>
#include <stdexcept>

namespace oneflow::op_tests {
namespace {

/// The values first, first + step, and so on.
struct Grid {
  double first = 0;
  double step = 0;
  uint64_t count = 1;
};

// These and `draw` have twins in tests/codegen/ops.
constexpr Grid kSeeds{-15.0 / 8, 1.0 / 4, 16};
constexpr Grid kWeights{1, 1.0 / 1024, 1024};
constexpr uint64_t kSeedSalt = 100;
constexpr uint64_t kWeightSalt = 200;

std::vector<double> draw(int64_t count, const Grid& grid, uint64_t salt) {
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) {
    uint64_t bits = (i + (salt << 32) + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 31)) * 0xD6E8FEB86659FD93;
    values[i] = grid.first + grid.step * static_cast<double>((bits >> 33) % grid.count);
  }
  return values;
}

template <class T, class Parse>
Tensor parse_values(const Stored& stored, const Parse& parse) {
  std::vector<T> values;
  std::istringstream words(stored.body);
  for (std::string word; words >> word;) values.push_back(parse(word.c_str()));
  if (std::ssize(values) != stored.shape.numel()) throw std::runtime_error("wrong count of values: " + stored.body);
  return tensor(values.data(), dtype_of<T>, stored.shape).to(stored.dtype);
}

DType parse_dtype(const std::string& name) {
  for (const DType dtype : kDTypes) {
    if (to_string(dtype) == name) return dtype;
  }
  throw std::runtime_error("unknown dtype " + name);
}

Case parse_case(const nlohmann::json& line, const std::string& source) {
  static const std::map<std::string, Kind> kinds = {{"smooth", Kind::smooth}, {"edge", Kind::edge},
                                                    {"typed", Kind::typed},   {"special", Kind::special},
                                                    {"large", Kind::large},   {"refused", Kind::refused}};
  const auto list = [&](const char* key) { return line.value(key, nlohmann::json::array()); };
  Case result{source, kinds.at(line.at("kind")), {}, {}, {}, {}};
  for (const auto& text : list("inputs")) result.inputs.push_back(parse_stored(text));
  for (const auto& text : list("outputs")) result.outputs.push_back(parse_stored(text));
  for (const auto& text : list("grads")) {
    result.grads.push_back(text.is_null() ? std::nullopt : std::optional(parse_stored(text)));
  }
  for (const auto& name : list("dtypes")) result.dtypes.push_back(parse_dtype(name));
  return result;
}

}  // namespace

Device test_device() {
  const char* name = std::getenv("ONEFLOW_TEST_DEVICE");
  return name ? Device(name) : Device();
}

Stored parse_stored(const std::string& text) {
  const size_t open = text.find('[');
  const size_t close = text.find(']');
  Stored stored{parse_dtype(text.substr(0, open)), {}, text.substr(close + 1)};
  std::istringstream sizes(text.substr(open + 1, close - open - 1));
  for (std::string size; std::getline(sizes, size, ',');) stored.shape.push_back(std::stoll(size));
  return stored;
}

Tensor Stored::tensor() const {
  if (body.starts_with(" draw")) {
    std::string word;
    Grid grid;
    uint64_t salt = 0;
    std::istringstream(body) >> word >> grid.first >> grid.step >> grid.count >> salt;
    return oneflow::tensor(draw(shape.numel(), grid, salt).data(), float64, shape).to(dtype);
  }
  if (is_floating_point(dtype)) {
    return parse_values<double>(*this, [](const char* word) { return std::strtod(word, nullptr); });
  }
  return parse_values<int64_t>(*this, [](const char* word) { return std::strtoll(word, nullptr, 10); });
}

Digest Stored::digest() const {
  std::string word;
  Digest result{};
  std::istringstream(body) >> word >> result.sum >> result.magnitude;
  return result;
}

Tensors Case::make_inputs(DType dtype) const {
  Tensors tensors;
  for (size_t i = 0; i < inputs.size(); ++i) {
    tensors.push_back(inputs[i].tensor().to(inputs[i].dtype == float64 ? dtype : inputs[i].dtype).to(test_device()));
    if (!grads.empty() && grads[i]) tensors.back().requires_grad_();
  }
  return tensors;
}

const std::map<std::string, std::vector<Case>>& reference_cases() {
  static const auto table = [] {
    std::map<std::string, std::vector<Case>> cases;
    for (const auto& entry : std::filesystem::directory_iterator(ONEFLOW_TEST_DATA "/ops")) {
      if (entry.path().extension() != ".jsonl") continue;
      std::ifstream file(entry.path());
      int number = 0;
      for (std::string text; std::getline(file, text);) {
        const auto line = nlohmann::json::parse(text);
        cases[line.at("op")].push_back(parse_case(line, entry.path().string() + ":" + std::to_string(++number)));
      }
    }
    return cases;
  }();
  return table;
}

Tensor seed_for(const Tensor& output) {
  return tensor(draw(output.numel(), kSeeds, kSeedSalt).data(), float64, output.shape())
      .to(output.dtype())
      .to(test_device());
}

Digest digest_of(const Tensor& tensor) {
  const std::vector<double> values = tensor.to_vector<double>();
  const std::vector<double> weights = draw(tensor.numel(), kWeights, kWeightSalt);
  long double sum = 0;
  double magnitude = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    sum += values[i] * weights[i];
    magnitude += std::abs(values[i] * weights[i]);
  }
  return {static_cast<double>(sum), magnitude};
}

}  // namespace oneflow::op_tests
