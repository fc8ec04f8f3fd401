#include "oneflow/core/internal/cached.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <memory>
#include <thread>

namespace oneflow::detail {
namespace {

int calls = 0;

std::shared_ptr<int> doubled(int value) {
  ++calls;
  return std::make_shared<int>(2 * value);
}

TEST(Cached, ComputesOnceAndDropsTheLeastRecentlyUsed) {
  calls = 0;
  for (const int key : {1, 2, 1, 3, 1}) EXPECT_EQ(*(cached<doubled, 2>(key)), 2 * key);
  EXPECT_EQ(calls, 3);
  cached<doubled, 2>(2);
  EXPECT_EQ(calls, 4);
}

TEST(Cached, DiesWithItsThread) {
  std::weak_ptr<int> result;
  std::jthread([&] {
    result = cached<doubled>(1);
    EXPECT_FALSE(result.expired());
  }).join();
  EXPECT_TRUE(result.expired());
}

TEST(CachedDeathTest, StillAnswersDuringExit) {
  const auto exit_with_a_late_call = [] {
    cached<doubled>(21);
    std::atexit([] { std::_Exit(*cached<doubled>(21)); });
    std::exit(0);
  };
  EXPECT_EXIT(exit_with_a_late_call(), ::testing::ExitedWithCode(42), "");
}

}  // namespace
}  // namespace oneflow::detail
