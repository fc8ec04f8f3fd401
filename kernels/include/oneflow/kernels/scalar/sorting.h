#pragma once

#include <cstdint>

#include "oneflow/kernels/scalar/arithmetic.h"

namespace oneflow::detail::scalar {

/// An element as a sort sees it. No two of a row are equal, so every algorithm gives the stable order.
struct Ranked {
  uint64_t key;
  int64_t position;

  ONEFLOW_HOST_DEVICE bool operator<(const Ranked& other) const {
    return key != other.key ? key < other.key : position < other.position;
  }
};

/// For int64 and float64.
template <class T>
ONEFLOW_HOST_DEVICE Ranked ranked(T value, int64_t position, bool descending) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  uint64_t key = __builtin_bit_cast(uint64_t, value) ^ kSign;
  if constexpr (Floating<T>) key = is_nan(value) ? UINT64_MAX : value == 0 ? kSign : value < 0 ? ~key ^ kSign : key;
  return {descending ? ~key : key, position};
}

}  // namespace oneflow::detail::scalar
