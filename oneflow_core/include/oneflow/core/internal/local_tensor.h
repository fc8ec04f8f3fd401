#pragma once

#include <cstddef>
#include <cstdint>

#include "oneflow/core/internal/meta.h"
#include "oneflow/core/internal/storage.h"

namespace oneflow::detail {

/// A strided window on one device's storage: what kernels work on. Copies share the data.
struct LocalTensor : Meta {
  Ref<Storage> storage;
  int64_t offset = 0;  ///< In elements.

  /// Uninitialised.
  static LocalTensor empty(const Meta& meta, Device device = {}) {
    return {meta, Storage::allocate(static_cast<size_t>(meta.span()) * itemsize(meta.dtype), device)};
  }

  Device device() const { return storage->device(); }
  std::byte* bytes() const { return storage->data() + offset * static_cast<int64_t>(itemsize(dtype)); }

  /// The first element. Unchecked: `T` must be the element type.
  template <class T>
  T* data() const {
    return reinterpret_cast<T*>(bytes());
  }
};

/// How the elements of two tensors lie in memory.
enum class Overlap : uint8_t {
  none,
  same,     ///< Each element is its counterpart, so an elementwise op may read one and write the other.
  partial,  ///< Some memory is certainly shared otherwise.
  unknown,  ///< Their spans meet, but they may interleave, as two columns of a matrix do.
};

ONEFLOW_API Overlap overlap(const LocalTensor& a, const LocalTensor& b);

}  // namespace oneflow::detail
