#include "cpu/team.h"

#include <gtest/gtest.h>

namespace oneflow::detail::cpu {
namespace {

using namespace std::chrono_literals;
using Clock = TeamLedger::Clock;

/// A ledger on a clock of its own.
struct Team : ::testing::Test {
  /// Whether the thread then works alone.
  bool run(Clock::duration took, Clock::duration alone, int times = 1) {
    for (int op = 0; op < times; ++op, now += took) ledger.enter(now, now + took, alone);
    return ledger.works_alone(now);
  }

  Clock::duration wait_for_team() {
    const Clock::time_point start = now;
    while (ledger.works_alone(now)) now += 1ms;
    return now - start;
  }

  TeamLedger ledger;
  Clock::time_point now = Clock::time_point(1h);
};

TEST_F(Team, StaysThroughSlowWakingAndLoneHiccups) {
  EXPECT_FALSE(run(200us, 20us, 10000));
  for (int round = 0; round < 100; ++round) {
    EXPECT_FALSE(run(1s, 1ms));
    EXPECT_FALSE(run(1ms, 2ms, 5));
  }
}

TEST_F(Team, IsLeftOutForLongerEachTimeThatItStalls) {
  EXPECT_TRUE(run(5ms, 100us, 3));
  Clock::duration pause = wait_for_team();
  for (int round = 0; round < 10; ++round) {
    EXPECT_TRUE(run(5ms, 100us, 2));
    const Clock::duration next = wait_for_team();
    EXPECT_EQ(next, std::min<Clock::duration>(2 * pause, 1s));
    pause = next;
  }
  EXPECT_FALSE(run(1ms, 2ms, 2000));
  EXPECT_TRUE(run(5ms, 100us, 3));
  EXPECT_LT(wait_for_team(), 100ms);
}

}  // namespace
}  // namespace oneflow::detail::cpu
