#include "nn/restore.h"

namespace oneflow::detail {

void restore(const Tensor& target, const Tensor& value) { target.copy_(value); }

}  // namespace oneflow::detail
