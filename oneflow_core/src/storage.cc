#include "oneflow/core/internal/storage.h"

#include "oneflow/core/internal/trace.h"

namespace oneflow::detail {

Ref<Storage> Storage::allocate(size_t bytes, Device device, Allocator& allocator) {
  auto storage = Ref<Storage>::adopt(new Storage(bytes, device));
  storage->data_ = static_cast<std::byte*>(allocator.allocate(bytes));
  storage->allocator_ = &allocator;
  if (is_tracing() && bytes > 0) trace_memory(allocator, device, static_cast<int64_t>(bytes));
  return storage;
}

Ref<Storage> Storage::wrap(void* data, size_t bytes, Device device, std::shared_ptr<void> owner) {
  auto storage = Ref<Storage>::adopt(new Storage(bytes, device));
  storage->data_ = static_cast<std::byte*>(data);
  storage->owner_ = std::move(owner);
  return storage;
}

Storage::~Storage() {
  if (!allocator_) return;
  allocator_->deallocate(data_, bytes_);
  if (is_tracing() && bytes_ > 0) trace_memory(*allocator_, device_, -static_cast<int64_t>(bytes_));
}

}  // namespace oneflow::detail
