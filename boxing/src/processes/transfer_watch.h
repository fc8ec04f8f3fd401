#pragma once

#include <mutex>
#include <optional>
#include <thread>

#include "processes/control_channel.h"

namespace gloo::transport {
class UnboundBuffer;
}

namespace oneflow::detail {

/// Ends the wait for a transfer whose peer has gone. When a connection closes, Gloo fails only the transfers that have
/// not begun, and leaves one that is under way to its timeout.
class TransferWatch {
 public:
  explicit TransferWatch(ControlChannel& control);

  /// Returns false if the peer left the transfer unfinished. Throws what Gloo's waits throw.
  bool wait(gloo::transport::UnboundBuffer& buffer, int peer, bool is_receive);

 private:
  struct Awaited {
    gloo::transport::UnboundBuffer* buffer;
    int peer;
    std::optional<Clock::time_point> give_up_time;
  };

  void set_awaited(const std::optional<Awaited>& awaited);
  void watch(const std::stop_token& stop);

  ControlChannel& control_;
  std::mutex mutex_;
  std::optional<Awaited> awaited_;
  std::jthread thread_;
};

}  // namespace oneflow::detail
