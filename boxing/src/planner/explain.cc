#include <algorithm>
#include <limits>
#include <set>

#include "oneflow/boxing/plan.h"
#include "oneflow/core/internal/check.h"
#include "planner/planner.h"

namespace oneflow::detail {
namespace {

constexpr size_t kMostRanks = 16;
constexpr size_t kMostTransfers = 8;

std::string count_bytes(int64_t elements, DType dtype) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  int64_t bytes = 0;
  const bool overflows = elements == kMost || __builtin_mul_overflow(elements, itemsize(dtype), &bytes);
  return overflows ? fmt::format("over {} bytes", kMost) : fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
}

class Writer {
 public:
  Writer(const Shape& shape, DType dtype, size_t most_transfers)
      : shape_(shape), dtype_(dtype), most_transfers_(most_transfers) {}

  std::string describe(const Plan& plan, int rank) const {
    std::string text =
        fmt::format("rank {}: {}; sends {}, receives {}\n", rank, to_string(plan),
                    count_bytes(elements_sent(plan, rank), dtype_), count_bytes(elements_received(plan, rank), dtype_));
    if (plan.starts_from_zero) text += "  start from zeros\n";
    for (const Round& round : plan.rounds) text += list(round.sends, rank, true) + list(round.receives, rank, false);
    return text;
  }

 private:
  std::string describe(const Box& box) const {
    if (shape_.empty()) return "the value";
    std::string text;
    for (int dim = 0; dim < shape_.size(); ++dim) {
      text += fmt::format("{}{}:{}", dim == 0 ? "[" : ", ", box.offset[dim], box.offset[dim] + box.shape[dim]);
    }
    return text + "]";
  }

  std::string list(std::vector<Transfer> transfers, int rank, bool are_sends) const {
    if (are_sends) std::erase_if(transfers, [&](const Transfer& send) { return send.peer == rank; });
    std::string text;
    for (size_t index = 0; index < std::min(transfers.size(), most_transfers_); ++index) {
      const auto& [peer, box, adds] = transfers[index];
      if (are_sends) {
        text += fmt::format("  send {} to rank {}\n", describe(box), peer);
      } else if (peer == rank) {
        text += fmt::format("  {} its own {}\n", adds ? "add" : "take", describe(box));
      } else {
        text += fmt::format("  {} {} from rank {}\n", adds ? "add" : "take", describe(box), peer);
      }
    }
    if (transfers.size() > most_transfers_) text += fmt::format("  and {} more\n", transfers.size() - most_transfers_);
    return text;
  }

  Shape shape_;
  DType dtype_;
  size_t most_transfers_;
};

}  // namespace

std::string explain_plans(const Shape& shape, DType dtype, const Layout& from, const Layout& to, int only_rank) {
  std::set<int> all(from.placement.ranks().begin(), from.placement.ranks().end());
  all.insert(to.placement.ranks().begin(), to.placement.ranks().end());

  // In a large world, both ends of each placement stand for the rest. A root is always among them.
  std::set<int> shown = only_rank >= 0 ? std::set{only_rank} : all;
  if (shown.size() > kMostRanks) {
    shown = {from.placement.ranks().front(), from.placement.ranks().back(), to.placement.ranks().front(),
             to.placement.ranks().back()};
  }

  const Planner planner(shape, from, to);
  const Writer writer(shape, dtype, only_rank >= 0 ? kMaxRanks : kMostTransfers);
  std::string text =
      fmt::format("{} {} from {} to {}\n", printable(dtype), printable(shape), printable(from), printable(to));
  for (const int rank : shown) text += writer.describe(planner.plan(rank), rank);
  if (only_rank < 0 && shown.size() < all.size()) text += fmt::format("and {} more ranks\n", all.size() - shown.size());
  return text + fmt::format("moved between ranks: {}\n", count_bytes(planner.elements_moved(), dtype));
}

}  // namespace oneflow::detail
