#pragma once

#include <mutex>
#include <thread>

#include "ledger.h"
#include "processes/socket.h"

namespace oneflow::detail {

/// Carries word of calls and departures between processes, over the connections that the rendezvous made.
/// Gloo cannot: its waits cannot be polled, and one that times out closes every connection without a word.
class ControlChannel {
 public:
  ControlChannel(int rank, std::vector<Socket> peers);
  ControlChannel(const ControlChannel&) = delete;
  ControlChannel& operator=(const ControlChannel&) = delete;
  ~ControlChannel();

  // As in HostCommunicator.
  Ledger& ledger() { return ledger_; }
  void announce(int peer, const std::string& call);
  void flush();
  std::optional<std::string> departure_of(int peer);
  void leave(const std::string& reason);

 private:
  void serve();
  void read_from(int peer, bool is_there);
  void tell_launcher();
  void wake();

  int rank_;
  Ledger ledger_;
  OwnedFd alarm_;

  std::mutex mutex_;  // Guards what follows, but for the sockets' reading side, which is the thread's alone.
  std::vector<Socket> peers_;
  std::vector<std::optional<std::string>> departures_;
  std::vector<int> unflushed_;
  bool will_flush_ = false;
  bool has_left_ = false;
  bool is_stopping_ = false;
  std::thread thread_;
};

}  // namespace oneflow::detail
