#pragma once

#include <poll.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "communicator.h"
#include "processes/address.h"

namespace oneflow::detail {

/// Owns a file descriptor.
class OwnedFd {
 public:
  explicit OwnedFd(int fd = -1) : fd_(fd) {}
  OwnedFd(OwnedFd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  OwnedFd& operator=(OwnedFd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~OwnedFd();

  int fd() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }

 private:
  int fd_;
};

/// A stream socket that carries whole messages. Only the calls that take a deadline wait.
class Socket : public OwnedFd {
 public:
  Socket() = default;

  /// Throws CommError.
  static Socket listen(const Address& address);
  /// Not open if it fails, with the cause in errno.
  static Socket connect(const Address& address, Clock::time_point deadline);
  /// Not open if nobody is waiting.
  Socket accept() const;

  Address local_address() const;

  void queue(std::string_view message);
  /// Sends as much of the queue as fits. What a peer that has gone cannot take is dropped.
  void flush();
  void flush(Clock::time_point deadline);
  bool has_queued() const { return !outbox_.empty(); }

  /// Reads some of what has arrived. False once the peer has gone.
  bool fill();
  size_t bytes_read() const { return inbox_.size(); }
  /// The next message that has been read in full.
  std::optional<std::string> take();
  /// Nothing if the deadline passes or the peer goes.
  std::optional<std::string> receive(Clock::time_point deadline);

 private:
  explicit Socket(int fd);

  std::string inbox_;
  std::string outbox_;
};

/// poll() with a deadline, which may be the clock's max(). False if it passes.
bool wait_for(std::span<pollfd> descriptors, Clock::time_point deadline);

}  // namespace oneflow::detail
