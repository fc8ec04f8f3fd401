#include "cpu/linear/microkernels.h"

#include "cpu/linear/make_microkernels.h"

namespace oneflow::detail::cpu {

#ifdef __x86_64__

namespace {

struct Avx2 {
  using Shape = Registers<32, 16>;

  template <class Loop, class... Args>
  [[gnu::target("avx2,fma")]] static void run(Args... args) {
    Loop::run(args...);
  }
};

struct Avx512 {
  using Shape = Registers<64, 32>;

  template <class Loop, class... Args>
  [[gnu::target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq")]] static void run(Args... args) {
    Loop::run(args...);
  }
};

}  // namespace

const Microkernels* native_microkernels() {
  static constexpr Microkernels kAvx2 = make_microkernels<Avx2>();
  static constexpr Microkernels kAvx512 = make_microkernels<Avx512>();
  const CpuIsa isa = cpu_isa();
  return isa == CpuIsa::avx512 ? &kAvx512 : isa == CpuIsa::avx2 ? &kAvx2 : nullptr;
}

#else

const Microkernels* native_microkernels() {
  static constexpr Microkernels kBaseline = make_microkernels<PortableTarget<BaselineRegisters> >();
  return &kBaseline;
}

#endif

}  // namespace oneflow::detail::cpu
