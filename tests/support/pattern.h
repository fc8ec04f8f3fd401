#pragma once

#include "oneflow/functional/binary.h"
#include "oneflow/functional/creation.h"

namespace oneflow::testing {

/// float64 noise on [-1, 1) that tests/codegen/models.py computes too, so that no weights need be stored.
inline Tensor pattern(const Shape& shape, int64_t salt) {
  constexpr int64_t kPrime = 10007;
  const Tensor position = arange(shape.numel());
  const Tensor mixed = (position * position % 1000003 * 7919 + position * 31 + salt * 104729) % kPrime;
  return (mixed.to(float64) * (2.0 / kPrime) - 1).view(shape);
}

}  // namespace oneflow::testing
