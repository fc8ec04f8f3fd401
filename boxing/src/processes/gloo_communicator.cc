#include "processes/gloo_communicator.h"

#include "oneflow/core/error.h"

namespace oneflow::detail {

std::unique_ptr<HostCommunicator> connect_processes(const RankIdentity& /*identity*/) {
  throw NotImplementedError("ranks cannot be processes");
}

}  // namespace oneflow::detail
