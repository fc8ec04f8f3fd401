#include "layout_text.h"

#include <fmt/core.h>
#include <oneflow/core/error.h>

#include <charconv>
#include <numeric>

namespace oneflow::tools {
namespace {

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(text), rest_(text) {}

  bool at_end() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_.empty();
  }

  bool sees(std::string_view word) { return !at_end() && rest_.starts_with(word); }

  bool takes(std::string_view word) {
    if (!sees(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(bool is_there, std::string_view what) const {
    if (is_there) return;
    throw ValueError(
        fmt::format(R"(cannot read "{}": expected {} at column {})", text_, what, text_.size() - rest_.size() + 1));
  }

  int64_t number(int64_t lowest, int64_t highest) {
    expect(!at_end(), "a number");
    int64_t value = 0;
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    expect(error == std::errc() && value >= lowest && value <= highest,
           fmt::format("a number from {} to {}", lowest, highest));
    rest_.remove_prefix(stop - rest_.data());
    return value;
  }

  Sbp sbp() {
    if (takes("B")) return sbp::broadcast;
    if (takes("P")) return sbp::partial_sum;
    expect(takes("S"), "S(dim), B or P");
    const bool has_brackets = takes("(");
    const int64_t dim = number(0, kMaxDims - 1);
    expect(!has_brackets || takes(")"), "')'");
    return sbp::split(dim);
  }

  /// Appends the ranks of one pair of square brackets, and gives its shape.
  Shape grid(std::vector<int>& ranks, int depth) {
    expect(depth < kMaxGridAxes && takes("["), depth < kMaxGridAxes ? "'['" : "a rank");
    Shape shape;
    int64_t count = 0;
    const bool has_rows = sees("[");
    do {
      if (has_rows) {
        const Shape row = grid(ranks, depth + 1);
        expect(count++ == 0 || row == shape, "a row like the one before");
        shape = row;
      } else {
        const int64_t first = number(0, kMaxRanks - 1);
        const int64_t last = takes("..") ? number(first, kMaxRanks - 1) : first;
        for (int64_t rank = first; rank <= last; ++rank, ++count) ranks.push_back(static_cast<int>(rank));
        expect(ranks.size() <= kMaxRanks, "fewer ranks");
      }
    } while (takes(","));
    expect(takes("]"), "']'");
    shape.insert(0, count);
    return shape;
  }

 private:
  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

Shape parse_shape(std::string_view text) {
  Reader reader(text);
  const bool has_brackets = reader.takes("(");
  Shape shape;
  while (!reader.at_end() && !reader.sees(")")) {
    shape.push_back(reader.number(0, INT64_MAX));
    if (!reader.takes(",")) break;
  }
  reader.expect(!has_brackets || reader.takes(")"), "')'");
  reader.expect(reader.at_end(), "','");
  return shape;
}

Layout parse_layout(std::string_view text, const Placement& fallback) {
  Reader reader(text);
  Layout layout{fallback};
  const bool has_brackets = reader.takes("(");
  do {
    layout.sbp.push_back(reader.sbp());
  } while (reader.takes(","));
  reader.expect(!has_brackets || reader.takes(")"), "')'");
  if (reader.at_end() && fallback.defined()) return layout;

  reader.expect(reader.takes("on"), "'on cpu[...]', or the flag --world-size,");
  const bool is_cuda = reader.takes("cuda");
  reader.expect(is_cuda || reader.takes("cpu"), "cpu or cuda");
  std::vector<int> ranks;
  const Shape grid = reader.grid(ranks, 0);
  reader.expect(reader.at_end(), "the end");
  layout.placement = {is_cuda ? DeviceType::cuda : DeviceType::cpu, RankGrid(std::move(ranks), grid)};
  return layout;
}

Placement first_ranks(int count) {
  std::vector<int> ranks(count);
  std::iota(ranks.begin(), ranks.end(), 0);
  return count == 0 ? Placement() : Placement("cpu", ranks);
}

}  // namespace oneflow::tools
