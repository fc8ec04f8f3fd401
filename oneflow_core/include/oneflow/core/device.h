#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#include "oneflow/core/export.h"

namespace oneflow {

enum class DeviceType : uint8_t { cpu, cuda };  ///< A kind of device.

/// Where a tensor's data lives. Naming a device does not touch it: an unusable one throws DeviceError on first use.
class ONEFLOW_API Device {
 public:
  /// The CPU.
  constexpr Device() = default;
  /// Parses "cpu", "cuda" or "cuda:N". Throws DeviceError for anything else.
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}
  Device(int) = delete;  ///< 0 would be taken for a null name; write "cuda:0".
  /// Throws DeviceError for an index that no such device can have.
  Device(DeviceType type, int index);

  /// Its kind.
  constexpr DeviceType type() const { return type_; }
  /// Which GPU; 0 for the CPU.
  constexpr int index() const { return index_; }
  constexpr bool is_cpu() const { return type_ == DeviceType::cpu; }
  constexpr bool is_cuda() const { return type_ == DeviceType::cuda; }
  friend bool operator==(const Device&, const Device&) = default;

 private:
  DeviceType type_ = DeviceType::cpu;
  uint8_t index_ = 0;
};

/// "cpu" or "cuda:N".
ONEFLOW_API std::string to_string(Device device);
ONEFLOW_API std::ostream& operator<<(std::ostream& stream, Device device);  ///< Prints to_string.

}  // namespace oneflow
