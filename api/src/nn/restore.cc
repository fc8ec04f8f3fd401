#include "nn/restore.h"

#include "oneflow/functional/global.h"

namespace oneflow::detail {

void restore(const Tensor& target, const Tensor& value) {
  if (!target.is_global()) {
    target.copy_(value.full_tensor());
    return;
  }
  const Tensor cast = value.to(target.dtype());  // Afterwards it would have to add up a partial sum again.
  target.copy_(cast.is_global() ? cast.to_global(target.placement(), target.sbp())
                                : distribute(cast, target.placement(), target.sbp()));
}

}  // namespace oneflow::detail
