#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "oneflow/api/profiler.h"

namespace oneflow {
namespace {

std::string label(const ProfileRow& row) {
  std::string text = row.kind == "functor" ? row.name : fmt::format("[{}] {}", row.kind, row.name);
  if (!row.operands.empty()) text += " " + row.operands;
  return row.device.is_cpu() ? text : fmt::format("{} on {}", text, to_string(row.device));
}

// The host's time says nothing of how fast a GPU works.
std::string rate(const ProfileRow& row, double amount) {
  return amount > 0 && row.seconds > 0 && row.device.is_cpu() ? fmt::format("{:.1f}", amount / row.seconds / 1e9) : "-";
}

std::string table(std::span<const ProfileRow> rows, double seconds) {
  double recorded = 0;
  for (const ProfileRow& row : rows) recorded += row.seconds;
  std::string text = fmt::format("Profile of rank {}: {:.1f} ms in these calls, over {:.1f} ms\n", rows[0].rank,
                                 recorded * 1e3, seconds * 1e3);
  text += fmt::format("{:>11} {:>6} {:>8} {:>8} {:>7}  {}\n", "ms", "%", "calls", "GFLOP/s", "GB/s", "op");
  for (const ProfileRow& row : rows) {
    text += fmt::format("{:11.3f} {:6.1f} {:8} {:>8} {:>7}  {}\n", row.seconds * 1e3,
                        recorded > 0 ? 100 * row.seconds / recorded : 0, row.calls, rate(row, row.flops),
                        rate(row, row.bytes), label(row));
  }
  if (std::ranges::any_of(rows, [](const ProfileRow& row) { return !row.device.is_cpu(); })) {
    text += "Times on a GPU are the host's, to queue the work. Nsight Systems shows the GPU's, under the same names.\n";
  }
  return text;
}

}  // namespace

std::string to_string(const Profile& profile) {
  if (profile.rows.empty()) return fmt::format("Profile: no calls in {:.1f} ms\n", profile.seconds * 1e3);
  std::string text;
  for (auto first = profile.rows.begin(); first != profile.rows.end();) {
    const auto last = std::find_if(first, profile.rows.end(), [&](const auto& row) { return row.rank != first->rank; });
    text += table({first, last}, profile.seconds);
    first = last;
  }
  return text;
}

}  // namespace oneflow
