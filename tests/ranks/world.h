#pragma once

#include <gtest/gtest.h>
#include <oneflow/oneflow.h>

// These suites run as they are, on threads, and again under `oneflow launch`, where each process is one rank.

namespace oneflow::testing {

/// The launcher's number of ranks, or else `threads`.
inline int world_size_or(int threads) { return distributed::is_launched() ? distributed::get_world_size() : threads; }

/// Runs once for "cpu", and once for "cuda" if there is a GPU.
class OnEachDevice : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (type() == DeviceType::cuda && !cuda::is_available()) GTEST_SKIP() << "there is no GPU";
  }

  static DeviceType type() { return Device(GetParam()).type(); }
  /// Call it inside a rank.
  static TensorOptions here(DType dtype = float32) { return {.dtype = dtype, .device = Device(GetParam())}; }
};

#define INSTANTIATE_ON_EACH_DEVICE(suite)                             \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values("cpu", "cuda"), \
                           [](const auto& test) { return std::string(test.param); })

}  // namespace oneflow::testing
