#pragma once

#include <functional>
#include <string>

#include "oneflow/api/io/state_dict.h"

namespace oneflow::detail::pickle {

/// The key of the storage that holds a tensor, alone and row-major.
using StorageKey = std::function<size_t(const std::string& name)>;

/// `state` as torch.save would pickle it, in only the opcodes and globals that weights_only=True allows.
/// Throws CheckpointError.
std::string write(const StateDict& state, const StorageKey& storage_key);

}  // namespace oneflow::detail::pickle
