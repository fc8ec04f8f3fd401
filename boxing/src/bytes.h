#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "communicator.h"

namespace oneflow::detail {

/// Gives every rank of the group of `round`, which has no parcels, the `bytes` of each of `senders`.
std::vector<std::string> share_bytes(Communicator& link, Exchange round, std::span<const int> senders, int rank,
                                     std::string_view bytes);

}  // namespace oneflow::detail
