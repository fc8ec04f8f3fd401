#pragma once

#include "oneflow/core/dtype.h"
#include "oneflow/core/export.h"

namespace oneflow {

/// Mixed precision for the calling thread, until the end of its scope. Convolutions and matrix products cast their
/// operands to a 16-bit type, and ops that need range or precision cast theirs to float32. Parameters stay as they
/// are, and get gradients of their own dtype. float64 and in-place ops are left alone.
class ONEFLOW_API Autocast {
 public:
  /// float32 turns it off, also inside another scope. Throws DTypeError for any other but bfloat16 and float16.
  [[nodiscard]] explicit Autocast(DType dtype = bfloat16);
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast();

 private:
  DType previous_;
};

/// The dtype of the calling thread's innermost Autocast; float32 outside any.
ONEFLOW_API DType get_autocast_dtype();

}  // namespace oneflow
