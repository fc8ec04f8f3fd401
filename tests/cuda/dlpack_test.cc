#include <dlpack/dlpack.h>

#include "cuda/support.h"

namespace oneflow::testing {
namespace {

TEST_F(Cuda, DLPackSharesGpuMemory) {
  const Tensor x = arange(65, {.dtype = float32, .device = kGpu})[Slice{1}];
  DLManagedTensor* managed = to_dlpack(x);
  EXPECT_EQ(managed->dl_tensor.device.device_type, kDLCUDA);
  const Tensor same = from_dlpack(managed);
  EXPECT_EQ(same.device(), kGpu);
  same.mul_(2);
  EXPECT_TRUE(matches(x, arange(1, 65).to(float32) * 2));
}

TEST_F(Cuda, DLPackGivesMemoryBackOnlyOnceItsWorkIsDone) {
  const cuda::Stream other;
  DLManagedTensor* managed = to_dlpack(ones({64}, kOnGpu));
  Tensor doubled;
  {
    const cuda::StreamGuard guard(other);
    doubled = from_dlpack(managed) * 2;
  }
  EXPECT_EQ(sum(zeros({64}, kOnGpu)).item<float>(), 0);  // It takes the freed block.
  other.synchronize();
  EXPECT_TRUE(matches(doubled, full({64}, 2.0)));
}

}  // namespace
}  // namespace oneflow::testing
