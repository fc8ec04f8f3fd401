#pragma once

#include <memory>

#include "communicator.h"
#include "oneflow/core/internal/context.h"

namespace oneflow::detail {

/// Meets the other processes of the job, and connects to each. Throws CommError, or ValueError for a bad variable.
std::unique_ptr<HostCommunicator> connect_processes(const RankIdentity& identity);

}  // namespace oneflow::detail
