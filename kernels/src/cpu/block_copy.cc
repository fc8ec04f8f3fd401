#include "cpu/block_copy.h"

#include <cstring>
#include <utility>

#include "cpu/streaming.h"

namespace oneflow::detail::cpu {
namespace {

constexpr int64_t kVectorBytes = 16;  // Every instruction set interleaves these in one step.

/// For a source that is dense down its columns and a target that is dense along its rows, in whole squares.
template <class Bits>
struct Squares {
  static constexpr int64_t kSide = kVectorBytes / sizeof(Bits);
  using Vector [[gnu::vector_size(kVectorBytes)]] = Bits;

  template <int64_t kFirst, size_t... kLanes>
  ONEFLOW_INLINE static Vector interleave(Vector a, Vector b, std::index_sequence<kLanes...> /*lanes*/) {
    return __builtin_shufflevector(a, b, (kFirst + kLanes / 2 + kLanes % 2 * kSide)...);
  }

  // Each perfect shuffle moves one bit of an element's line number into its lane number.
  ONEFLOW_INLINE static void transpose_one(const Bits* source, int64_t step, Bits* target, int64_t stride) {
    Vector lines[kSide];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kSide; ++i) std::memcpy(&lines[i], source + i * step, kVectorBytes);
#pragma GCC unroll 4
    for (int64_t round = 1; round < kSide; round *= 2) {
      Vector mixed[kSide];
#pragma GCC unroll 8
      for (int64_t i = 0; i < kSide / 2; ++i) {
        mixed[2 * i] = interleave<0>(lines[i], lines[i + kSide / 2], std::make_index_sequence<kSide>());
        mixed[2 * i + 1] = interleave<kSide / 2>(lines[i], lines[i + kSide / 2], std::make_index_sequence<kSide>());
      }
#pragma GCC unroll 16
      for (int64_t i = 0; i < kSide; ++i) lines[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int64_t i = 0; i < kSide; ++i) std::memcpy(target + i * stride, &lines[i], kVectorBytes);
  }

  // A band takes whole cache lines of the source, since columns a power of two apart soon evict each other.
  static void transpose(const Rows2d& source, const Rows2d& target, int64_t length, int64_t rows) {
    constexpr int64_t kBand = std::min<int64_t>(64 / sizeof(Bits), 16);
    const auto* from = reinterpret_cast<const Bits*>(source.data);
    auto* to = reinterpret_cast<Bits*>(target.data);
    const int64_t step = source.step;
    const int64_t stride = target.stride;
    for (int64_t top = 0; top < rows; top += kBand) {
      for (int64_t column = 0; column < length; column += kSide) {
        for (int64_t i = column; i < column + kSide; ++i) prefetch_ahead<2>(from + i * step + top, 1, 128);
        for (int64_t row = top; column * sizeof(Bits) % 64 == 0 && row < std::min(top + kBand, rows); ++row) {
          prefetch_ahead<2>(to + row * stride + column, 1, kBand * stride * sizeof(Bits));
        }
        for (int64_t row = top; row < std::min(top + kBand, rows); row += kSide) {
          transpose_one(from + column * step + row, step, to + row * stride + column, stride);
        }
      }
    }
  }
};

}  // namespace

BlockCopy::BlockCopy(DType from, DType to)
    : convert_(converter(from, to)),
      source_size_(static_cast<int64_t>(itemsize(from))),
      target_size_(static_cast<int64_t>(itemsize(to))) {
  if (from != to) return;
  transpose_ = source_size_ == 1   ? Squares<uint8_t>::transpose
               : source_size_ == 2 ? Squares<uint16_t>::transpose
               : source_size_ == 4 ? Squares<uint32_t>::transpose
                                   : Squares<uint64_t>::transpose;
}

void BlockCopy::operator()(const Rows2d& source, const Rows2d& target, int64_t length, int64_t rows) const {
  if (source.is_one_row(length, rows) && target.is_one_row(length, rows)) {
    return convert_(source.data, source.step, target.data, target.step, length * rows);
  }
  if (!transpose_ || source.stride != 1 || source.step <= 1 || target.step != 1) {
    return by_rows(source, target, length, rows);
  }
  const int64_t side = kVectorBytes / source_size_;
  const int64_t right = length / side * side;
  const int64_t bottom = rows / side * side;
  transpose_(source, target, right, bottom);
  const auto rest = [&](int64_t column, int64_t row, int64_t width, int64_t height) {
    if (width == 0 || height == 0) return;
    by_rows(source.from_corner(column, row, source_size_), target.from_corner(column, row, target_size_), width,
            height);
  };
  rest(right, 0, length - right, rows);
  rest(0, bottom, right, rows - bottom);
}

void BlockCopy::by_rows(const Rows2d& source, const Rows2d& target, int64_t length, int64_t rows) const {
  constexpr int64_t kShortRow = 12;
  constexpr int64_t kBandRows = 256;  // Their cache lines stay from one column to the next.
  if (length < kShortRow && rows > length) {
    for (int64_t top = 0; top < rows; top += kBandRows) {
      const int64_t height = std::min(kBandRows, rows - top);
      for (int64_t column = 0; column < length; ++column) {
        convert_(source.from_corner(column, top, source_size_).data, source.stride,
                 target.from_corner(column, top, target_size_).data, target.stride, height);
      }
    }
    return;
  }
  // The processor follows a long row by itself, but does not see the next short one coming.
  constexpr int64_t kAheadElements = 512;
  const int64_t ahead = length <= kAheadElements / 2 ? kAheadElements / length : 0;
  const auto prefetch = [&](const Rows2d& block, int64_t row, int64_t size) {
    if (block.step == 1) prefetch_ahead<2>(block.from_corner(0, row, size).data, length * size, 0);
  };
  for (int64_t row = 0; row < rows; ++row) {
    if (ahead > 0 && row + ahead < rows) {
      prefetch(source, row + ahead, source_size_);
      prefetch(target, row + ahead, target_size_);
    }
    convert_(source.from_corner(0, row, source_size_).data, source.step, target.from_corner(0, row, target_size_).data,
             target.step, length);
  }
}

}  // namespace oneflow::detail::cpu
