#pragma once

#include <memory>
#include <vector>

#include "communicator.h"

namespace oneflow::detail {

/// The ends of a transport among `world_size` threads, which copy and add straight from each other's tensors.
std::vector<std::unique_ptr<HostCommunicator>> connect_threads(int world_size);

/// Whether the calling thread may spin briefly before it sleeps. A helper would take the core from its own rank.
inline constinit thread_local bool may_spin = true;

}  // namespace oneflow::detail
