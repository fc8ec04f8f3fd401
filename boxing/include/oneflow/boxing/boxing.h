#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "oneflow/core/internal/shard.h"

namespace oneflow::detail {

/// How the parts of a partial value combine. A global tensor's always add up; the plain collectives offer the others.
/// The mean is for floating-point types, and a target that is not partial.
enum class Reduction : uint8_t { sum, mean, product, min, max };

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

/// This rank's shard under `boxing.to`, in new memory on its device, given its shard under `boxing.from`, which may
/// have any strides and is only read. Outside the source placement `shard` is ignored and may be `{}`; outside the
/// target the result has the shape (0,). A rank in neither may call this or not.
/// The caller has run check_layout on both layouts. Throws CommError, after which this rank can communicate no more.
LocalTensor box(const Boxing& boxing, const LocalTensor& shard);

/// The same into `out`, which has the shard's shape and does not overlap itself. It may be `shard` itself where both
/// hold the same block, and must not overlap it otherwise. Bumps no version.
void box_into(const Boxing& boxing, const LocalTensor& shard, const LocalTensor& out);

/// box_into from shards that are not balanced: the source's ranks hold `pieces`, in the order of their placement.
/// Those that differ only along a broadcast or partial axis hold the same box, and the others tile the tensor.
void box_pieces_into(const Boxing& boxing, std::span<const Box> pieces, const LocalTensor& shard,
                     const LocalTensor& out);

/// A boxing that runs while its rank goes on.
class PendingBoxing {
 public:
  struct State;

  PendingBoxing() = default;
  explicit PendingBoxing(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// Returns once the rank's later ops may use both tensors. Throws CommError. Does nothing the second time.
  void wait();

 private:
  std::shared_ptr<State> state_;
};

/// Starts box_into, and keeps both tensors alive until it ends. The rank's calls still happen in the order made.
PendingBoxing start_box_into(const Boxing& boxing, const LocalTensor& shard, const LocalTensor& out);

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
