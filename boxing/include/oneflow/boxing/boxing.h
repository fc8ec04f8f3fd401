#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "oneflow/core/internal/shard.h"

namespace oneflow::detail {

/// A change of layout. Every rank of either placement must make the same one, in the same order as its other calls.
struct Boxing {
  std::string_view op;  ///< Names the call in errors, and is compared across ranks. It must outlive the rank.
  Shape shape;          ///< The logical shape.
  DType dtype = float32;
  Layout from = {};
  Layout to = {};
  Reduction reduction = Reduction::sum;

  friend bool operator==(const Boxing&, const Boxing&) = default;
};

/// Writes this rank's shard under `boxing.to` to `out`, given its shard under `boxing.from`. Both have any strides, and
/// they may share memory. Each is ignored outside its placement, and a rank in neither may call this or not.
/// The caller has run check_layout on both layouts, and bumps any version.
/// Throws CommError, after which this rank can communicate no more.
ONEFLOW_API void box_into(const Boxing& boxing, const LocalTensor& shard, const LocalTensor& out);

/// A boxing that runs while its rank goes on.
class PendingBoxing {
 public:
  PendingBoxing() = default;
  explicit PendingBoxing(std::function<void()> finish) : finish_(std::move(finish)) {}

  /// Returns once the rank's later ops may use both tensors. Throws CommError. Does nothing the second time.
  void wait() {
    if (const auto finish = std::exchange(finish_, nullptr)) finish();
  }

 private:
  std::function<void()> finish_;
};

/// Starts box_into, and keeps both tensors alive until it ends. The rank's calls still happen in the order made.
ONEFLOW_API PendingBoxing start_box_into(const Boxing& boxing, const LocalTensor& shard, const LocalTensor& out);

/// Starts reducing `data` in place over the ranks of `group`, which has one axis and the device type of `data`.
inline PendingBoxing start_all_reduce(std::string_view op, const Placement& group, const LocalTensor& data,
                                      Reduction reduction = Reduction::sum) {
  const Boxing boxing{op, data.shape, data.dtype, {group, sbp::partial_sum}, {group, sbp::broadcast}, reduction};
  return start_box_into(boxing, data, data);
}

/// The elements that all ranks together receive from others. Pure, the same on every rank, and O(ranks); not cached.
/// When it is 0, the boxing involves no communication.
int64_t elements_moved(const Shape& shape, const Layout& from, const Layout& to);

/// What the calling rank does, such as "reduce(root=2)", "all_gather" or "local".
std::string describe_boxing(const Shape& shape, const Layout& from, const Layout& to);

}  // namespace oneflow::detail
