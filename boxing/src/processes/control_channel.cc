#include "processes/control_channel.h"

#include <sys/eventfd.h>

#include <cerrno>
#include <cstring>

#include "oneflow/core/internal/check.h"
#include "oneflow/core/internal/env.h"

namespace oneflow::detail {
namespace {

// What a message starts with.
constexpr char kCall = 'c';
constexpr char kFarewell = 'f';

}  // namespace

ControlChannel::ControlChannel(int rank, std::vector<Socket> peers)
    : rank_(rank),
      alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      peers_(std::move(peers)),
      departures_(peers_.size()) {
  if (!alarm_.is_open()) fail<CommError>("cannot make an eventfd: {}", std::strerror(errno));
  thread_ = std::thread([this] { serve(); });
}

ControlChannel::~ControlChannel() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  wake();
  thread_.join();
}

void ControlChannel::wake() { eventfd_write(alarm_.fd(), 1); }

// A burst of calls costs the caller one system call.
void ControlChannel::announce(int peer, const std::string& call) {
  const std::lock_guard lock(mutex_);
  if (!peers_[peer].has_queued()) unflushed_.push_back(peer);
  peers_[peer].queue(kCall + call);
  if (!std::exchange(will_flush_, true)) wake();
}

void ControlChannel::flush() {
  const std::lock_guard lock(mutex_);
  std::erase_if(unflushed_, [&](int peer) {
    peers_[peer].flush();
    return !peers_[peer].has_queued();
  });
}

std::optional<std::string> ControlChannel::departure_of(int peer) {
  const std::lock_guard lock(mutex_);
  return departures_[peer];
}

void ControlChannel::leave(const std::string& reason) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_left_, true)) return;
  tell_launcher();
  const Clock::time_point deadline = after(Seconds(1));
  for (Socket& peer : peers_) {
    if (!peer.is_open()) continue;
    peer.queue(kFarewell + reason);
    peer.flush(deadline);
  }
}

// A failure spreads faster than processes exit. Told which ranks had gone before each, the launcher finds the first.
void ControlChannel::tell_launcher() {
  const auto name = env_string("ONEFLOW_LAUNCHER_SOCKET");
  if (!name) return;
  std::vector<int> ranks{rank_};
  for (int peer = 0; peer < std::ssize(peers_); ++peer) {
    if (departures_[peer]) ranks.push_back(peer);
  }
  const OwnedFd link(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const Address launcher = Address::named(*name);
  sendto(link.fd(), ranks.data(), ranks.size() * sizeof(int), MSG_NOSIGNAL, launcher.get(), launcher.length);
}

void ControlChannel::read_from(int peer, bool is_there) {
  std::optional<std::string> departure;
  while (const auto message = peers_[peer].take()) {
    if (message->starts_with(kCall)) ledger_.hear(peer, message->substr(1));
    if (message->starts_with(kFarewell)) departure = message->substr(1);
  }
  if (!departure && is_there) return;
  const std::lock_guard lock(mutex_);
  if (!departures_[peer]) departures_[peer] = departure.value_or("has died, or its connection was lost");
}

void ControlChannel::serve() {
  constexpr std::chrono::milliseconds kLongestDelay(1);
  const int size = static_cast<int>(peers_.size());
  std::vector<pollfd> watched;
  for (int peer = 0; peer < size; ++peer) {
    watched.push_back({peers_[peer].fd(), POLLIN, 0});
    read_from(peer, true);  // The rendezvous may have read ahead.
  }
  watched.push_back({alarm_.fd(), POLLIN, 0});

  constexpr Clock::time_point kNever = Clock::time_point::max();
  for (Clock::time_point flush_time = kNever;;) {
    if (!wait_for(watched, flush_time)) {
      flush();
      const std::lock_guard lock(mutex_);
      will_flush_ = !unflushed_.empty();
      flush_time = will_flush_ ? Clock::now() + kLongestDelay : kNever;
      continue;
    }
    for (int peer = 0; peer < size; ++peer) {
      if (watched[peer].revents == 0) continue;
      const bool is_there = peers_[peer].fill();
      read_from(peer, is_there);
      if (!is_there) watched[peer].fd = -1;
    }
    if (eventfd_t count = 0; watched.back().revents != 0 && eventfd_read(alarm_.fd(), &count) == 0) {
      const std::lock_guard lock(mutex_);
      if (is_stopping_) return;
      flush_time = Clock::now() + kLongestDelay;
    }
  }
}

}  // namespace oneflow::detail
