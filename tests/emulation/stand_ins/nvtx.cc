// A tool that NVTX's own header finds by this symbol's name, and which counts ranges.
#define NVTX_STATIC_INJECTION_IMPL
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "counts.h"
#include "stand_ins/machine.h"

namespace oneflow::emulation {
namespace {

thread_local int depth = 0;

int push(const char* name) {
  expect(name && *name, "an NVTX range has a name");
  const auto lock = lock_machine();
  ++counts().pushed_ranges;
  return depth++;
}

int pop() {
  expect(depth > 0, "an NVTX range ends on the thread that began it");
  const auto lock = lock_machine();
  ++counts().popped_ranges;
  return --depth;
}

int attach(NvtxGetExportTableFunc_t export_table) {
  NvtxFunctionTable table = nullptr;
  unsigned size = 0;
  static_cast<const NvtxExportTableCallbacks*>(export_table(NVTX_ETID_CALLBACKS))
      ->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size);
  *table[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *table[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

}  // namespace
}  // namespace oneflow::emulation

extern "C" {
// NOLINTNEXTLINE(readability-identifier-naming)
NvtxInitializeInjectionNvtxFunc_t InitializeInjectionNvtx2_fnptr = oneflow::emulation::attach;
}
