#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/convert.h"

namespace oneflow::detail::cpu {

/// Rows of elements in memory. Both distances are in elements.
struct Rows2d {
  std::byte* data;
  int64_t step;    ///< Along a row.
  int64_t stride;  ///< From one row to the next.

  /// Whether `rows` rows of `length` go on as one.
  bool is_one_row(int64_t length, int64_t rows) const { return rows == 1 || stride == step * length; }
  Rows2d from_corner(int64_t column, int64_t row, int64_t item_size) const {
    return {data + (column * step + row * stride) * item_size, step, stride};
  }
};

/// Copies and casts a block of rows, in the order that suits its shape: short rows would each cost a call, and a
/// transposed source a cache line for each element.
class BlockCopy {
 public:
  BlockCopy() = default;
  BlockCopy(DType from, DType to);

  void operator()(const Rows2d& source, const Rows2d& target, int64_t length, int64_t rows) const;

 private:
  void by_rows(const Rows2d& source, const Rows2d& target, int64_t length, int64_t rows) const;

  using Transpose = void (*)(const Rows2d& source, const Rows2d& target, int64_t length, int64_t rows);

  ConvertRow convert_ = nullptr;
  Transpose transpose_ = nullptr;  // Null with a cast.
  int64_t source_size_ = 0;
  int64_t target_size_ = 0;
};

}  // namespace oneflow::detail::cpu
