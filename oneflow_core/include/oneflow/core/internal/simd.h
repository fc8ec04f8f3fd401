#pragma once

#include "oneflow/core/internal/cpu_isa.h"

/// For helpers of a vectorized() body: Clang flattens only the calls that the body makes itself.
#define ONEFLOW_INLINE [[gnu::always_inline]] inline

namespace oneflow::detail {

/// Tells a vectorized() body what it is being compiled for.
template <int kBytes, int kCount>
struct Registers {
  static constexpr int bytes = kBytes;
  static constexpr int count = kCount;
};

#ifdef __x86_64__

template <class Body>
[[gnu::target("avx2,fma,avx512f,avx512vl,avx512bw,avx512dq"), gnu::flatten, gnu::noinline]] void run_avx512(
    const Body& body) {
  body(Registers<64, 32>{});
}

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten, gnu::noinline]] void run_avx2(const Body& body) {
  body(Registers<32, 16>{});
}

using BaselineRegisters = Registers<16, 16>;
#else
using BaselineRegisters = Registers<16, 32>;
#endif

/// Runs `body(Registers)`, compiled with all that it calls for the best instructions of this CPU. Use it inside a
/// parallel region, never around one: OpenMP moves a region's code out into a function built for the baseline.
template <class Body>
void vectorized(const Body& body) {
#ifdef __x86_64__
  switch (cpu_isa()) {
    case CpuIsa::avx512: return run_avx512(body);
    case CpuIsa::avx2: return run_avx2(body);
    case CpuIsa::baseline: break;
  }
#endif
  body(BaselineRegisters{});
}

/// Builds the extra versions only for the types and ops that repay their compile time and size.
template <bool kWorthwhile, class Body>
void vectorized_if(const Body& body) {
  if constexpr (kWorthwhile) {
    vectorized(body);
  } else {
    body(BaselineRegisters{});
  }
}

}  // namespace oneflow::detail
