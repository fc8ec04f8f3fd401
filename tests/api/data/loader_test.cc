#include <oneflow/oneflow.h>

#include <atomic>
#include <thread>

#include "support/tensors.h"

namespace oneflow::data {
namespace {

using ::testing::ElementsAre;
using testing::Values;

/// Each input is its index plus a random fraction.
struct Numbers : Dataset {
  explicit Numbers(int64_t samples, int64_t unreadable = -1) : count(samples), bad(unreadable) {}

  int64_t size() const override { return count; }
  Sample get(int64_t index, Random& random) const override {
    ++*calls;
    if (index == bad) throw IoError("it is smudged");
    return {tensor(static_cast<double>(index) + random.uniform(), {.dtype = float64}), tensor(index)};
  }

  int64_t count;
  int64_t bad;
  std::shared_ptr<std::atomic<int>> calls = std::make_shared<std::atomic<int>>();
};

std::vector<Values> epoch_of(DataLoader& loader) {
  std::vector<Values> batches;
  for (const Batch& batch : loader) batches.push_back(testing::values(batch.inputs));
  return batches;
}

TEST(Loader, StacksRowsInOrder) {
  const TensorDataset rows(arange(10).reshape({5, 2}));
  DataLoader loader(rows, {.batch_size = 2});
  EXPECT_EQ(loader.size(), 3);
  EXPECT_THAT(epoch_of(loader), ElementsAre(Values{0, 1, 2, 3}, Values{4, 5, 6, 7}, Values{8, 9}));
  EXPECT_EQ(DataLoader(rows, {.batch_size = 2, .drop_last = true}).size(), 2);
  DataLoader nothing(Numbers(0));
  EXPECT_TRUE(epoch_of(nothing).empty());
}

TEST(Loader, ASeedGivesTheSameBatchesForAnyWorkerCountAndResumes) {
  const auto make = [](int workers, uint64_t seed) {
    return DataLoader(Numbers(50), {.batch_size = 4, .shuffle = true, .num_workers = workers, .seed = seed});
  };
  DataLoader serial = make(0, 7);
  const auto first = epoch_of(serial);
  const auto second = epoch_of(serial);
  EXPECT_NE(first, second);
  for (const int workers : {1, 3, 20}) {
    DataLoader loader = make(workers, 7);
    EXPECT_EQ(epoch_of(loader), first);
    loader.set_epoch(1, 5);
    EXPECT_EQ(epoch_of(loader), std::vector(second.begin() + 5, second.end()));
  }
  DataLoader other = make(0, 8);
  EXPECT_NE(epoch_of(other), first);
}

TEST(Loader, RanksShareTheSamplesAndStayInStepWhenOneIsSkipped) {
  spawn(3, [](int) {
    const Tensor seen = zeros({13}, {.dtype = int64});
    const Tensor skipped = zeros({}, {.dtype = int64});
    int batches = 0;
    for (const Batch& batch : DataLoader(Numbers(13, 4), {.batch_size = 2, .shuffle = true, .skip_unreadable = true})) {
      ++batches;
      EXPECT_EQ(batch.targets.to_vector<int64_t>(), batch.indices);
      for (const int64_t index : batch.indices) seen[index].add_(1);
      skipped.add_(std::ssize(batch.skipped));
    }
    distributed::all_reduce(seen);
    distributed::all_reduce(skipped);
    EXPECT_EQ(batches, 3);
    EXPECT_TRUE(equal(seen, (arange(13) != 4).to(int64)));
    EXPECT_EQ(skipped.item<int>(), 1);
  });
}

TEST(Loader, AWorkersErrorComesWhereItsBatchWould) {
  DataLoader loader(Numbers(20, 9), {.batch_size = 2, .num_workers = 4});
  auto batch = loader.begin();
  for (int good = 1; good < 4; ++good) ++batch;
  EXPECT_ERROR(++batch, IoError, "sample 9: it is smudged");
}

TEST(Loader, PrefetchIsBoundedAndLeavingEarlyStopsTheWorkers) {
  const Numbers numbers(100000);
  DataLoader loader(numbers, {.num_workers = 3, .prefetch_factor = 2});
  const auto before = memory_stats().allocated_bytes;
  {
    const auto first = loader.begin();
    while (*numbers.calls < 7) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_EQ(*numbers.calls, 7);
  EXPECT_EQ(memory_stats().allocated_bytes, before);
}

TEST(Loader, RefusesBadOptionsAndSamplesThatDoNotStack) {
  struct Ragged : Dataset {
    int64_t size() const override { return 2; }
    Sample get(int64_t index, Random& /*random*/) const override { return {zeros({2 - index})}; }
  };
  EXPECT_ERROR(DataLoader(Ragged(), {.batch_size = 2}).begin(), ShapeError,
               "has shape (1,), but others in the batch have (2,)");
  EXPECT_ERROR(DataLoader(Numbers(1), {.batch_size = 0}), ValueError, "batch_size is 0");
  EXPECT_ERROR(DataLoader(Numbers(1), {.rank = 2, .world_size = 2}), ValueError, "rank is 2");
  EXPECT_ERROR(DataLoader(Numbers(1), {.pin_memory = true}), DeviceError, "pin_memory");
  EXPECT_ERROR(TensorDataset(zeros({2}), zeros({3})), ShapeError, "2 inputs, but 3 targets");
}

}  // namespace
}  // namespace oneflow::data
