#pragma once

#include <stdexcept>
#include <string_view>

#include "oneflow/core/export.h"

namespace oneflow {

/// The base of everything that the library throws. A call that throws leaves its operands as they were.
class ONEFLOW_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  /// Puts "`context`: " before the message, so that a handler can say where it happened and rethrow the same type.
  void add_context(std::string_view context);
};

/// Operands that do not go together, or a call that the current state does not allow.
struct ONEFLOW_API RuntimeError : Error {
  using Error::Error;
};

/// Shapes that do not fit the op or each other.
struct ONEFLOW_API ShapeError : RuntimeError {
  using RuntimeError::RuntimeError;
};

/// An element type that the op does not take or cannot store.
struct ONEFLOW_API DTypeError : RuntimeError {
  using RuntimeError::RuntimeError;
};

/// Operands on different devices, or a device that cannot be used.
struct ONEFLOW_API DeviceError : RuntimeError {
  using RuntimeError::RuntimeError;
};

/// A write that would corrupt data or gradients.
struct ONEFLOW_API InplaceError : RuntimeError {
  using RuntimeError::RuntimeError;
};

/// A gradient that cannot be computed.
struct ONEFLOW_API AutogradError : RuntimeError {
  using RuntimeError::RuntimeError;
};

/// Placements or SBP layouts that do not go together.
struct ONEFLOW_API PlacementError : RuntimeError {
  using RuntimeError::RuntimeError;
};

/// An index, dim or label out of range.
struct ONEFLOW_API IndexError : Error {
  using Error::Error;
};

/// An argument whose value is not allowed.
struct ONEFLOW_API ValueError : Error {
  using Error::Error;
};

/// A valid request that the library does not support.
struct ONEFLOW_API NotImplementedError : Error {
  using Error::Error;
};

/// An allocation that failed even after the caches were released.
struct ONEFLOW_API OutOfMemoryError : Error {
  using Error::Error;
};

/// A file that cannot be read, written or decoded.
struct ONEFLOW_API IoError : Error {
  using Error::Error;
};

/// A checkpoint that cannot be loaded or saved, or does not fit the module.
struct ONEFLOW_API CheckpointError : IoError {
  using IoError::IoError;
};

/// A failure of communication between ranks.
struct ONEFLOW_API CommError : Error {
  using Error::Error;
};

}  // namespace oneflow
