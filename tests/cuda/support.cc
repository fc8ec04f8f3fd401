#include "cuda/support.h"

#include <dlfcn.h>

#include <cmath>

namespace oneflow::testing {
namespace {

const emulation::Counts* live_counts() {
  const char* path = std::getenv("ONEFLOW_CUDA_LIBRARY");
  void* library = path && cuda::is_available() ? dlopen(path, RTLD_NOW | RTLD_NOLOAD) : nullptr;
  void* function = library ? dlsym(library, "oneflow_emulation_counts") : nullptr;
  return function ? reinterpret_cast<emulation::Counts* (*)()>(function)() : nullptr;
}

}  // namespace

bool is_emulated() { return live_counts() != nullptr; }

emulation::Counts counted(const std::function<void()>& body) {
  const emulation::Counts before = *live_counts();
  body();
  const emulation::Counts& after = *live_counts();
  return {after.waits - before.waits,
          after.launches - before.launches,
          after.allocations - before.allocations,
          after.timed_searches - before.timed_searches,
          after.tf32_calls - before.tf32_calls,
          after.unrepeatable_calls - before.unrepeatable_calls};
}

::testing::AssertionResult matches(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.shape() != expected.shape()) {
    return ::testing::AssertionFailure() << "the shape is " << actual.shape() << ", not " << expected.shape();
  }
  const auto on_host = [](const Tensor& x) { return x.detach().to(Device()).to(float64); };
  const auto error = max(abs(on_host(actual) - on_host(expected))).item<double>();
  const auto scale = max(abs(on_host(expected))).item<double>();
  if (error <= tolerance * scale) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "elements of up to " << scale << " differ by up to " << error;
}

void Cuda::SetUp() {
  manual_seed(1);
  cuda::set_math_options({.tf32_convolution = false});
  cuda::synchronize(kGpu);
}

}  // namespace oneflow::testing
