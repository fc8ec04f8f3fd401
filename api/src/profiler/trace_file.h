#pragma once

#include "profiler/recorder.h"

namespace oneflow::detail {

/// Writes Chrome's JSON trace format, with a process for each rank. Throws IoError.
void write_trace(const std::filesystem::path& path, const Timeline& timeline, int process_rank);

}  // namespace oneflow::detail
