#include <gtest/gtest.h>
#include <oneflow/oneflow.h>
#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "support/files.h"
#include "support/tensors.h"

namespace oneflow::testing {
namespace {

/// Leaves the process `spare` more bytes of address space, as `ulimit -v` would, until the end of its scope.
class MemoryCap {
 public:
  explicit MemoryCap(rlim_t spare) {
    empty_cache();
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    getrlimit(RLIMIT_AS, &previous_);
    const rlimit cap = {pages * getpagesize() + spare, previous_.rlim_max};
    EXPECT_EQ(setrlimit(RLIMIT_AS, &cap), 0);
  }
  ~MemoryCap() { setrlimit(RLIMIT_AS, &previous_); }

 private:
  rlimit previous_ = {};
};

constexpr int64_t kMiB = 1 << 20;

TEST(MemoryCap, OpsThrowAndLeaveNothingBehind) {
  const Tensor wide = ones({1, 1}).expand({1, 256 * kMiB});
  const Tensor target = ones({3});
  const TemporaryFolder folder;
  save({{"x", zeros({64 * kMiB})}}, folder / "large.safetensors");
  const size_t before = memory_stats().allocated_bytes;
  const MemoryCap cap(200 * kMiB);
  EXPECT_ERROR(zeros({256 * kMiB}), OutOfMemoryError, "zeros: cannot allocate 1073741824 bytes on cpu");
  EXPECT_ERROR(wide + 1, OutOfMemoryError, "add: ");
  EXPECT_ERROR(wide.to_vector<float>(), OutOfMemoryError, "to_vector: ");
  EXPECT_THROW(matmul(wide.t(), ones({1, 2})), OutOfMemoryError);
  EXPECT_THROW(softmax(wide, 1), OutOfMemoryError);
  EXPECT_THROW(argsort(wide.narrow(1, 0, 20 * kMiB)), OutOfMemoryError);  // Its result alone would fit.
  EXPECT_THROW(randperm(256 * kMiB), OutOfMemoryError);
  EXPECT_THROW(load(folder / "large.safetensors"), OutOfMemoryError);
  EXPECT_EQ(memory_stats().allocated_bytes, before);
  EXPECT_EQ(values(target + 1), (Values{2, 2, 2}));
}

TEST(MemoryCap, TrainingGoesOnWithASmallerBatch) {
  models::ResNet model = models::resnet18({.num_classes = 10});
  optim::SGD optimizer(model.parameters(), {.lr = 0.01, .momentum = 0.9});
  const auto step = [&](int64_t batch) {
    optimizer.zero_grad();
    const Tensor loss = cross_entropy(model(randn({batch, 3, 128, 128})), arange(batch) % 10);
    loss.backward();
    optimizer.step();
    return loss.item<float>();
  };
  step(2);
  const MemoryCap cap(300 * kMiB);
  int64_t batch = 256;
  const auto fits = [&] {
    try {
      return std::isfinite(step(batch));
    } catch (const OutOfMemoryError&) {
      return false;
    }
  };
  while (batch > 1 && !fits()) batch = batch * 3 / 4;
  EXPECT_GT(batch, 1);
  EXPECT_LT(batch, 128);
}

}  // namespace
}  // namespace oneflow::testing
