#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include "oneflow/functional/indexing.h"
#include "oneflow/functional/internal/tensor_impl.h"

namespace oneflow {
namespace {

constexpr int64_t kMostElements = 1000;
constexpr int64_t kEdge = 3;
constexpr size_t kLineWidth = 80;
constexpr std::string_view kPrefix = "tensor(";

/// One notation for all values, chosen so that the smallest and the largest both stay readable.
std::vector<std::string> format_floats(const std::vector<double>& values) {
  double least = INFINITY;
  double most = 0;
  bool whole = true;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
    whole = whole && value == std::floor(value);
  }
  const bool scientific = most / least > 1000 || most > 1e8 || least < 1e-4;
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const double value : values) {
    if (!std::isfinite(value)) {
      texts.push_back(std::isnan(value) ? "nan" : fmt::format("{}", value));
    } else {
      texts.push_back(fmt::format(fmt::runtime(scientific ? "{:.4e}" : whole ? "{:.0f}." : "{:.4f}"), value));
    }
  }
  return texts;
}

std::vector<std::string> format_elements(const Tensor& tensor) {
  if (is_floating_point(tensor.dtype())) return format_floats(tensor.to_vector<double>());
  std::vector<std::string> texts;
  for (const int64_t value : tensor.to_vector<int64_t>()) {
    texts.push_back(tensor.dtype() == bool_ ? (value != 0 ? "True" : "False") : std::to_string(value));
  }
  return texts;
}

class Printer {
 public:
  explicit Printer(const Tensor& tensor) : whole_(tensor.shape()) {
    Tensor shown = tensor.detach();
    for (int dim = 0; tensor.numel() > kMostElements && dim < whole_.size(); ++dim) {
      if (whole_[dim] > 2 * kEdge) shown = cat({shown.slice(dim, {0, kEdge}), shown.slice(dim, {-kEdge})}, dim);
    }
    shown_ = shown.shape();
    texts_ = format_elements(shown);
    for (const std::string& text : texts_) width_ = std::max(width_, text.size());
  }

  std::string print(int dim) {
    if (dim == shown_.size()) return fmt::format("{:>{}}", texts_[next_++], width_);
    const bool is_row = dim == shown_.size() - 1;
    std::vector<std::string> items;
    for (int64_t position = 0; position < shown_[dim]; ++position) {
      if (position == kEdge && shown_[dim] < whole_[dim]) items.emplace_back(is_row ? " ..." : "...");
      items.push_back(print(dim + 1));
    }
    const size_t indent = kPrefix.size() + static_cast<size_t>(dim);
    const size_t per_line = is_row ? std::max<size_t>((kLineWidth - indent) / (width_ + 2), 1) : 1;
    const std::string line_break = "," + std::string(static_cast<size_t>(std::max(shown_.size() - 1 - dim, 1)), '\n') +
                                   std::string(indent + 1, ' ');
    std::string text = "[";
    for (size_t item = 0; item < items.size(); ++item) {
      if (item > 0) text += item % per_line == 0 ? line_break : ", ";
      text += items[item];
    }
    return text + "]";
  }

 private:
  Shape whole_;
  Shape shown_;
  std::vector<std::string> texts_;
  size_t width_ = 0;
  size_t next_ = 0;
};

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "tensor(undefined)";
  if (tensor.is_global()) {
    return fmt::format("global_tensor(size={}, sbp={}, placement={}{}, local=\n{})", to_string(tensor.shape()),
                       to_string(tensor.sbp()), to_string(tensor.placement()),
                       tensor.requires_grad() ? ", requires_grad=True" : "",
                       to_string(detail::make_tensor(detail::local_of(tensor))));
  }
  const bool is_empty = tensor.numel() == 0;
  std::string text = std::string(kPrefix) + (is_empty ? "[]" : Printer(tensor).print(0));
  if (is_empty && tensor.dim() != 1) text += ", size=" + to_string(tensor.shape());
  if (!tensor.device().is_cpu()) text += ", device=" + to_string(tensor.device());
  const DType dtype = tensor.dtype();
  const bool is_evident = dtype == float32 || (!is_empty && (dtype == int64 || dtype == bool_));
  if (!is_evident) text += ", dtype=" + to_string(dtype);
  return text + (tensor.requires_grad() ? ", requires_grad=True)" : ")");
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) { return stream << to_string(tensor); }

}  // namespace oneflow
