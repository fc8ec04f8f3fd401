#include "oneflow/core/internal/cpu_isa.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/runtime.h"

namespace oneflow {
namespace detail {
namespace {

constexpr std::array<std::string_view, 3> kNames = {"baseline", "avx2", "avx512"};

CpuIsa supported_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();  // A user's static initialiser may run before the compiler's own.
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return CpuIsa::baseline;
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return avx512 ? CpuIsa::avx512 : CpuIsa::avx2;
#else
  return CpuIsa::baseline;
#endif
}

CpuIsa allowed_isa() {
  const char* value = std::getenv("ONEFLOW_CPU_CAPABILITY");
  if (!value || !*value) return CpuIsa::avx512;
  const auto* name = std::ranges::find(kNames, value);
  require<ValueError>(name != kNames.end(), R"(ONEFLOW_CPU_CAPABILITY is "{}": expected baseline, avx2 or avx512)",
                      value);
  return static_cast<CpuIsa>(name - kNames.begin());
}

}  // namespace

CpuIsa cpu_isa() {
  static const CpuIsa isa = std::min(supported_isa(), allowed_isa());
  return isa;
}

}  // namespace detail

std::string_view cpu_capability() { return detail::kNames[static_cast<size_t>(detail::cpu_isa())]; }

}  // namespace oneflow
