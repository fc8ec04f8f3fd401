#include "processes/transfer_watch.h"

#include <gloo/transport/unbound_buffer.h>

#include <condition_variable>

namespace oneflow::detail {
namespace {

constexpr std::chrono::milliseconds kBetweenLooks(50);

// What a peer sent before it went may still be on its way. One that ended in good order has almost surely sent it all.
constexpr Seconds kGraceAfterFailure(0.1);
constexpr Seconds kGraceAfterEnd(10);

}  // namespace

TransferWatch::TransferWatch(ControlChannel& control)
    : control_(control), thread_([this](const std::stop_token& stop) { watch(stop); }) {}

bool TransferWatch::wait(gloo::transport::UnboundBuffer& buffer, int peer, bool is_receive) {
  set_awaited(Awaited{&buffer, peer, std::nullopt});
  try {
    const bool is_done = is_receive ? buffer.waitRecv() : buffer.waitSend();
    set_awaited(std::nullopt);
    return is_done;
  } catch (...) {
    set_awaited(std::nullopt);
    throw;
  }
}

void TransferWatch::set_awaited(const std::optional<Awaited>& awaited) {
  const std::lock_guard lock(mutex_);
  awaited_ = awaited;
}

void TransferWatch::watch(const std::stop_token& stop) {
  std::condition_variable_any stopped;
  std::unique_lock lock(mutex_);
  while (!stopped.wait_for(lock, stop, kBetweenLooks, [&] { return stop.stop_requested(); })) {
    if (!awaited_) continue;
    const auto reason = control_.departure_of(awaited_->peer);
    if (!reason) continue;
    if (!awaited_->give_up_time)
      awaited_->give_up_time = after(*reason == kEnded ? kGraceAfterEnd : kGraceAfterFailure);
    if (Clock::now() < *awaited_->give_up_time) continue;
    awaited_->buffer->abortWaitRecv();
    awaited_->buffer->abortWaitSend();
  }
}

}  // namespace oneflow::detail
