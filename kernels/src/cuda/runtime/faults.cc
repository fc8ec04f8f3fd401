#include "cuda/runtime/faults.h"

#include <algorithm>
#include <atomic>
#include <string_view>

#include "cuda/runtime/pool.h"
#include "oneflow/core/internal/check.h"

namespace oneflow::detail::gpu {
namespace {

std::vector<Ref<Storage>>& watched() {
  thread_local std::vector<Ref<Storage>> records;
  return records;
}

}  // namespace

Ref<Storage> new_fault_record(int device) {
  Ref<Storage> record = allocate_pinned(sizeof(Fault), device);
  new (record->data()) Fault{};
  return record;
}

const Ref<Storage>& own_fault_record(int device) {
  thread_local const Ref<Storage> record = new_fault_record(device);
  watch_fault_record(record);
  return record;
}

void watch_fault_record(const Ref<Storage>& record) {
  if (std::ranges::count(watched(), record) == 0) watched().push_back(record);
}

void throw_recorded_fault() {
  for (const Ref<Storage>& record : watched()) {
    auto& shared = *reinterpret_cast<Fault*>(record->data());
    const std::atomic_ref kind(shared.kind);
    if (kind == Fault::Kind::none) continue;
    const Fault fault = shared;
    kind = Fault::Kind::none;
    const std::string_view op(fault.op, fault.op_length);
    constexpr std::string_view kWhen = "an earlier kernel on the GPU found it, and its results are meaningless";
    require<IndexError>(fault.kind != Fault::Kind::index, "{}: index {} is out of range for size {} ({})", op,
                        fault.index, fault.size, kWhen);
    fail<ValueError>("{}: integer division by zero ({})", op, kWhen);
  }
  // A graph waits for its last replay before it lets go of its record.
  std::erase_if(watched(), [](const Ref<Storage>& record) { return record->has_one_owner(); });
}

}  // namespace oneflow::detail::gpu
