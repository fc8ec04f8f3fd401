#include "oneflow/core/dtype.h"

#include <array>
#include <ostream>

namespace oneflow {

std::string to_string(DType dtype) {
  static constexpr std::array kNames = {"bool",  "uint8",   "int8",     "int16",   "int32",
                                        "int64", "float16", "bfloat16", "float32", "float64"};
  return kNames.at(static_cast<size_t>(dtype));
}

std::ostream& operator<<(std::ostream& stream, DType dtype) { return stream << to_string(dtype); }

}  // namespace oneflow
