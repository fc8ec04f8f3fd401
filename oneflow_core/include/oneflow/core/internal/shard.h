#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "oneflow/core/internal/local_tensor.h"
#include "oneflow/core/sbp.h"

namespace oneflow::detail {

/// A block of a logical tensor.
struct Box {
  Shape offset;
  Shape shape;

  static Box whole(const Shape& shape) { return {Shape::filled(shape.size(), 0), shape}; }
  int64_t numel() const { return shape.numel(); }

  /// Keeps slice `index` of `count` along `dim`. The first `size % count` slices are one longer.
  void split(int dim, int64_t count, int64_t index) {
    const int64_t share = shape[dim] / count;
    const int64_t extra = shape[dim] % count;
    offset[dim] += index * share + std::min(index, extra);
    shape[dim] = share + (index < extra ? 1 : 0);
  }

  friend bool operator==(const Box&, const Box&) = default;
};

/// How the parts of a partial value combine. A global tensor's always add up; the plain collectives offer the others.
/// The mean is for floating-point types, and a target that is not partial.
enum class Reduction : uint8_t { sum, mean, product, min, max };

/// What both hold; it may have no elements.
Box intersect(const Box& a, const Box& b);

/// The view of `part` in `tensor`, which holds the box `held`.
LocalTensor view_of(const LocalTensor& tensor, const Box& held, const Box& part);

/// The position of `rank`, a member, along each axis of the grid.
Shape coordinates_of(const Placement& placement, int rank);

/// The block that `rank` holds. Outside the placement that is nothing, with the shape (0,). Unchecked.
Box shard_box(const Shape& shape, const Layout& layout, int rank);

/// Throws PlacementError unless there is a placement, with one SBP for each axis, and each split dim is in `shape`.
void check_layout(const Shape& shape, const Layout& layout);
/// The same, and also for a partial sum of bool, or a rank that the calling thread's world lacks.
void check_layout(const Shape& shape, DType dtype, const Layout& layout);

/// "[0, 2, 4..9]".
std::string ranks_to_string(std::span<const int> ranks);

/// A shape with no padding, for keys of cached<fn>.
struct ShapeKey {
  int64_t sizes[kMaxDims] = {};
  int64_t dims = 0;

  ShapeKey() = default;
  ShapeKey(const Shape& shape) : dims(shape.size()) { std::copy(shape.begin(), shape.end(), sizes); }
  Shape shape() const {
    Shape shape;
    for (int dim = 0; dim < dims; ++dim) shape.push_back(sizes[dim]);
    return shape;
  }
};

}  // namespace oneflow::detail
