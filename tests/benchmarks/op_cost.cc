// The fixed cost of an op. With LIBTORCH defined, the same source measures libtorch.
#include <benchmark/benchmark.h>

#ifdef LIBTORCH
#include <torch/torch.h>
namespace library = torch;
#else
#include <oneflow/oneflow.h>
namespace library = oneflow;
#endif

namespace {

void add_4x4(benchmark::State& state, bool requires_grad) {
  const library::Tensor a = library::ones({4, 4}).requires_grad_(requires_grad);
  const library::Tensor b = library::ones({4, 4});
  for ([[maybe_unused]] const auto iteration : state) benchmark::DoNotOptimize(a + b);
}

BENCHMARK_CAPTURE(add_4x4, plain, false);
BENCHMARK_CAPTURE(add_4x4, recording, true);

}  // namespace

BENCHMARK_MAIN();
