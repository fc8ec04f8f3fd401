#include "cpu/copy.h"

#include "cpu/convert.h"

namespace oneflow::detail::cpu {

void copy(const LocalTensor& source, const LocalTensor& target) { copy(StridedLoop::Operand(source), target); }

void copy(const StridedLoop::Operand& source, const LocalTensor& target) {
  const StridedLoop loop{target, source};
  const ConvertRow convert = converter(source.meta->dtype, target.dtype);
  loop.run_parallel([&](const StridedLoop::Pointers& at, int64_t length) {
    convert(at[1], loop.step(1), at[0], loop.step(0), length);
  });
}

LocalTensor copy_as(const LocalTensor& source, const Meta& meta) {
  LocalTensor target = LocalTensor::empty(meta);
  copy(source, target);
  return target;
}

}  // namespace oneflow::detail::cpu
