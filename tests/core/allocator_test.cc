#include "oneflow/core/internal/allocator.h"

#include <algorithm>
#include <cstring>
#include <random>
#include <thread>
#include <vector>

#include "oneflow/core/error.h"
#include "oneflow/core/internal/storage.h"
#include "support/expect.h"

namespace oneflow::detail {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

TEST(Allocator, CountsWhatIsAllocated) {
  empty_cache();
  reset_peak_memory_stats();
  const size_t before = memory_stats().allocated_bytes;
  {
    const Scratch<char> small(100);
    const Scratch<char> large(3 * kMiB);
    EXPECT_EQ(memory_stats().allocated_bytes, before + 100 + 3 * kMiB);
  }
  EXPECT_EQ(memory_stats().allocated_bytes, before);
  EXPECT_EQ(memory_stats().peak_allocated_bytes, before + 100 + 3 * kMiB);
  EXPECT_GE(memory_stats().reserved_bytes, before + 3 * kMiB);
  empty_cache();
  reset_peak_memory_stats();
  EXPECT_EQ(memory_stats().reserved_bytes, before);
  EXPECT_EQ(memory_stats().peak_allocated_bytes, before);
}

TEST(Allocator, ReusesFreedBlocks) {
  for (const size_t bytes : {size_t{0}, size_t{64}, size_t{5000}, 5 * kMiB}) {
    const char* first = Scratch<char>(bytes).data();
    EXPECT_EQ(Scratch<char>(bytes).data(), first);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(first) % kHostAlignment, 0U);
  }
}

TEST(Allocator, StaysFlatUnderEverChangingSizes) {
  empty_cache();
  for (size_t mebibytes = 1; mebibytes <= 300; ++mebibytes) {
    const Scratch<char> block(mebibytes * kMiB + mebibytes);
    ASSERT_LE(memory_stats().reserved_bytes, (mebibytes + 66) * kMiB);
  }
}

TEST(Allocator, NeverHandsOutMemoryTwice) {
  const auto churn = [](unsigned seed) {
    std::mt19937 random(seed);
    std::vector<Ref<Storage>> live(64);
    for (int step = 0; step < 5000; ++step) {
      const size_t slot = random() % live.size();
      const auto mark = static_cast<std::byte>(seed * live.size() + slot);
      if (const Storage* old = live[slot].get()) {
        ASSERT_EQ(std::count(old->data(), old->data() + old->bytes(), mark), static_cast<int64_t>(old->bytes()));
      }
      live[slot] = Storage::allocate(random() % (size_t{1} << (random() % 18)), {});
      std::fill_n(live[slot]->data(), live[slot]->bytes(), mark);
    }
  };
  const std::jthread first(churn, 0);
  const std::jthread second(churn, 1);
  churn(2);
}

TEST(Allocator, LetsAnyThreadFreeABlockAfterItsCreatorHasExited) {
  const size_t before = memory_stats().allocated_bytes;
  std::vector<Ref<Storage>> blocks;
  std::jthread([&] { blocks = {Storage::allocate(8, {}), Storage::allocate(kMiB, {})}; }).join();
  EXPECT_EQ(memory_stats().allocated_bytes, before + 8 + kMiB);
  std::jthread([&] { blocks.clear(); }).join();
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

TEST(Allocator, SurvivesARequestThatCannotBeMet) {
  const size_t before = memory_stats().allocated_bytes;
  EXPECT_ERROR(Storage::allocate(size_t{1} << 60, {}), OutOfMemoryError, "cannot allocate 1152921504606846976 bytes");
  EXPECT_EQ(memory_stats().allocated_bytes, before);
  EXPECT_EQ(Storage::allocate(kMiB, {})->bytes(), kMiB);
}

}  // namespace
}  // namespace oneflow::detail
