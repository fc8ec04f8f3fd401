#pragma once

#include <cstdint>

namespace oneflow::detail {

/// The vector instructions that CPU kernels are built for. The baseline is SSE2 on x86-64 and NEON on Arm.
enum class CpuIsa : uint8_t { baseline, avx2, avx512 };

/// The best that this CPU has, or less if ONEFLOW_CPU_CAPABILITY says so. Throws ValueError for a bad value there.
CpuIsa cpu_isa();

}  // namespace oneflow::detail
