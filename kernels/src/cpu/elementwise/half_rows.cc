#include "cpu/elementwise/half_rows.h"

#include "cpu/float16.h"
#include "cpu/streaming.h"
#include "oneflow/kernels/scalar/binary.h"

namespace oneflow::detail::cpu {
namespace {

template <BinaryOp kOp, class T>
ONEFLOW_INLINE void combine(const T* a, const T* b, T* out, int64_t i) {
  out[i] = T(scalar::Binary<kOp>::template of<float>(a[i], b[i]));
}

template <BinaryOp kOp>
void combine_rows(const BFloat16* a, const BFloat16* b, BFloat16* out, int64_t count) {
  vectorized([=](auto) { stream(count, [=](int64_t i) { combine<kOp>(a, b, out, i); }, a, b, out); });
}

#ifdef __x86_64__
template <BinaryOp kOp>
[[gnu::target("avx2,f16c")]] int64_t combine_eights(const Float16* a, const Float16* b, Float16* out, int64_t count) {
  int64_t done = 0;
  for (; done + 8 <= count; done += 8) {
    if (done % 32 == 0) {
      for (const Float16* array : {a, b, static_cast<const Float16*>(out)}) prefetch_ahead(array + done, 1);
    }
    const __m256 x = load_eight(a + done);
    const __m256 y = load_eight(b + done);
    using enum BinaryOp;
    store_eight(kOp == add ? x + y : kOp == sub ? x - y : kOp == mul ? x * y : x / y, out + done);
  }
  return done;
}
#endif

template <BinaryOp kOp>
void combine_rows(const Float16* a, const Float16* b, Float16* out, int64_t count) {
  int64_t done = 0;
#ifdef __x86_64__
  if (cpu_isa() != CpuIsa::baseline) done = combine_eights<kOp>(a, b, out, count);
#endif
  for (; done < count; ++done) combine<kOp>(a, b, out, done);
}

template <BinaryOp kOp, class T>
void row(const void* const* inputs, void* out, int64_t count, const Scalar& /*parameter*/) {
  combine_rows<kOp>(static_cast<const T*>(inputs[0]), static_cast<const T*>(inputs[1]), static_cast<T*>(out), count);
}

template <BinaryOp kOp>
MapRow row_of(DType dtype) {
  if (dtype == bfloat16) return {row<kOp, BFloat16>, dtype};
  return dtype == float16 ? MapRow{row<kOp, Float16>, dtype} : MapRow();
}

}  // namespace

MapRow half_row(BinaryOp op, DType dtype) {
  switch (op) {
    case BinaryOp::add: return row_of<BinaryOp::add>(dtype);
    case BinaryOp::sub: return row_of<BinaryOp::sub>(dtype);
    case BinaryOp::mul: return row_of<BinaryOp::mul>(dtype);
    case BinaryOp::div: return row_of<BinaryOp::div>(dtype);
    default: return {};
  }
}

}  // namespace oneflow::detail::cpu
