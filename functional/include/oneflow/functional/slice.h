#pragma once

#include <cstdint>
#include <optional>

namespace oneflow {

/// Python's start:stop:step, with a positive step. Negative bounds count from the end, and those past it are clamped.
struct Slice {
  std::optional<int64_t> start = {};
  std::optional<int64_t> stop = {};
  int64_t step = 1;
};

struct Ellipsis {};  ///< The type of ellipsis.
struct NewAxis {};   ///< The type of new_axis.

/// In Tensor::index, stands for all the dims that the other entries leave.
inline constexpr Ellipsis ellipsis;
/// In Tensor::index, adds a dim of size 1.
inline constexpr NewAxis new_axis;

/// One entry of Tensor::index.
struct Index {
  enum class Kind : uint8_t { position, slice, ellipsis, new_axis };

  Index(int64_t at) : kind(Kind::position), position(at) {}
  Index(const Slice& range) : kind(Kind::slice), slice(range) {}
  Index(Ellipsis /*tag*/) : kind(Kind::ellipsis) {}
  Index(NewAxis /*tag*/) : kind(Kind::new_axis) {}

  Kind kind;
  int64_t position = 0;
  Slice slice;
};

}  // namespace oneflow
