#pragma once

#include <chrono>

namespace oneflow::detail::cpu {

/// Decides whether a thread's ops use its OpenMP team. OpenMP's threads spin while they wait, so when another program
/// takes a core, every op waits a whole time slice for the one that lost it. A thread whose team has lately cost more
/// than it saved therefore runs all parts itself for a while. The parts stay the same, and so do the results.
class TeamLedger {
 public:
  using Clock = std::chrono::steady_clock;

  bool works_alone(Clock::time_point now) const { return now < alone_until_; }

  /// Enters an op that the team ran from `start` to `end`, and that one thread would have run in `alone`.
  void enter(Clock::time_point start, Clock::time_point end, Clock::duration alone);

 private:
  Clock::duration debt_ = {};
  Clock::duration pause_ = {};
  Clock::time_point alone_until_;
};

}  // namespace oneflow::detail::cpu
