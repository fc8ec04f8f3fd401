#pragma once

#include <filesystem>

#include "oneflow/api/io/state_dict.h"

namespace oneflow {

/// Reads a safetensors file, whatever its name, into CPU tensors in the order of its header.
/// Throws a CheckpointError that names the path and the cause.
ONEFLOW_API StateDict load(const std::filesystem::path& path);

/// Writes `state` as safetensors. A file already at `path` is replaced only once the new one is whole and on disk.
/// Throws CheckpointError, also for the extensions .pt, .pth and .bin, which stand for PyTorch's own format.
ONEFLOW_API void save(const StateDict& state, const std::filesystem::path& path);

}  // namespace oneflow
