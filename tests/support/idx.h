#pragma once

#include <string>

#include "oneflow/functional/tensor.h"

namespace oneflow::testing {

/// An IDX file of these values, as bytes.
inline std::string idx_bytes(const Tensor& values) {
  std::string bytes = {0, 0, 8, static_cast<char>(values.dim())};
  for (const int64_t size : values.shape()) {
    for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(size >> shift);
  }
  for (const uint8_t value : values.to_vector<uint8_t>()) bytes += static_cast<char>(value);
  return bytes;
}

}  // namespace oneflow::testing
