#pragma once

#include <string>
#include <vector>

#include "processes/job.h"
#include "processes/socket.h"

namespace oneflow::detail {

/// A process's connections to all the others.
struct Mesh {
  std::string host;           ///< The address at which they can reach it.
  std::vector<Socket> peers;  ///< By rank; its own is not open.
};

/// Every rank calls rank 0, learns from it where the others listen, and calls those below itself. Throws CommError.
Mesh meet(const Job& job, const RankIdentity& identity, Seconds timeout);

/// The next message of `peer` while ranks are meeting. Throws CommError.
std::string expect_message(Mesh& mesh, int peer, Seconds timeout);
void send_message(Socket& socket, const std::string& message, Seconds timeout);

}  // namespace oneflow::detail
