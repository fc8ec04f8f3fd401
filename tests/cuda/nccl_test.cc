#include <dlfcn.h>

#include <barrier>
#include <thread>

#include "cuda/support.h"
#include "oneflow/functional/internal/tensor_impl.h"
#include "oneflow/kernels/collectives.h"
#include "oneflow/kernels/gpu_tables.h"

// What only the emulation can show of NCCL. rank_tests checks the values.

namespace oneflow::testing {
namespace {

namespace dist = distributed;
using detail::GpuCommunicator;
using detail::local_of;

constexpr std::chrono::milliseconds kWhile(300);  // Lets the other rank go first.

detail::GpuBackend& emulated_backend() {
  void* library = dlopen(std::getenv("ONEFLOW_CUDA_LIBRARY"), RTLD_NOW);
  return *reinterpret_cast<detail::GpuEntryPoint*>(dlsym(library, detail::kGpuEntryPoint))(version().data());
}

class Nccl : public Cuda {
 protected:
  void SetUp() override {
    SKIP_ON_REAL_GPU();
    if (!emulated_backend().tables().collectives) GTEST_SKIP() << "NCCL was not found";
  }

  static Tensor on_gpu(int64_t count, DType dtype = float32) { return ones({count}, {dtype, "cuda"}); }

  static Tensor summed(const Tensor& x) {
    dist::all_reduce(x);
    return x;
  }

  /// What the stand-in says of the calls of two ranks that use it directly; empty if it takes them.
  static std::string verdict(const std::function<void(int rank, GpuCommunicator&, const Tensor&)>& calls) {
    const detail::GpuCollectives& nccl = *emulated_backend().tables().collectives;
    nccl.use_interface("lo");
    const detail::GpuCommunicatorId id = nccl.new_id();
    std::string verdicts[2];
    spawn(2, [&](int rank) {
      const auto stream = emulated_backend().current_stream(rank);
      const auto link = nccl.connect({id, 2, rank, *stream, [] {}});
      const Tensor data = on_gpu(4);
      try {
        calls(rank, *link, data);
        for (const auto done = stream->record(); !done->query(); std::this_thread::yield()) link->check();
      } catch (const CommError& error) {
        verdicts[rank] = error.what();
      }
    });
    return verdicts[0] + verdicts[1];
  }
};

TEST_F(Nccl, UsesItsOwnCollectiveWhereThePlanIsOne) {
  const auto calls = [](const std::function<void()>& body) {
    const emulation::Counts counts = counted([&] { spawn(3, [&](int) { body(); }); });
    return std::vector{counts.all_reduces, counts.reduces, counts.all_gathers, counts.reduce_scatters, counts.sends};
  };
  using Calls = std::vector<int64_t>;
  EXPECT_EQ(calls([] { dist::all_reduce(on_gpu(7)); }), (Calls{3, 0, 0, 0, 0}));
  EXPECT_EQ(calls([] { dist::reduce(on_gpu(7), 2); }), (Calls{0, 3, 0, 0, 0}));
  EXPECT_EQ(calls([] { dist::all_gather(on_gpu(7, bool_)); }), (Calls{0, 0, 3, 0, 0}));
  EXPECT_EQ(calls([] { dist::reduce_scatter_tensor(on_gpu(2), on_gpu(6)); }), (Calls{0, 0, 0, 3, 0}));
  EXPECT_EQ(calls([] { dist::gather(on_gpu(7), 1); }), (Calls{0, 0, 0, 0, 2}));
  EXPECT_EQ(calls([] { dist::all_reduce(on_gpu(7, int16)); }), (Calls{0, 0, 0, 0, 12}));
}

TEST_F(Nccl, RanksThatShareAGpuDoWithoutIt) {
  const auto sum_on_five = [] {
    spawn(5, [](int) {
      const Tensor x = on_gpu(7);
      dist::all_reduce(x);
      EXPECT_EQ(values(x), Values(7, 5));
    });
  };
  const emulation::Counts counts = counted(sum_on_five);
  EXPECT_EQ(counts.all_reduces + counts.sends, 0);
}

TEST_F(Nccl, ACallWaitsForNeitherItsPeersNorTheGpu) {
  std::barrier turn(2);
  spawn(2, [&](int rank) {
    const cuda::StreamGuard own_stream{cuda::Stream()};
    const Tensor x = on_gpu(4);
    dist::all_reduce(x);
    if (rank == 1) turn.arrive_and_wait();
    for (int step = 0; step < 3; ++step) dist::all_reduce(x.add_(1));
    if (rank == 0) turn.arrive_and_wait();
    EXPECT_EQ(values(x), Values(4, 30));
  });
}

// A host that never reads would end up blocked in a kernel launch, so the GPU must be set free without its help.
TEST_F(Nccl, StuckWorkIsAbortedAndItsResultNeverRead) {
  spawn(2, [&](int rank) {
    values(summed(on_gpu(1)));
    const Tensor x = on_gpu(4 + rank);
    dist::all_reduce(x);
    for (const cuda::Event done = cuda::Stream::current().record(); !done.query();) std::this_thread::yield();
    for (int read = 0; read < 2; ++read) EXPECT_ERROR(values(x), CommError, "called all_reduce of float32");
  });
}

TEST_F(Nccl, StuckWorkIsAbortedWhileCudaIsBlocked) {
  spawn(2, [&](int rank) {
    values(summed(on_gpu(1)));
    dist::barrier();
    if (rank == 1) return std::this_thread::sleep_for(kWhile);
    const Tensor x = summed(on_gpu(4));
    load_kernel(0);
    EXPECT_ERROR(values(x), CommError, "rank 1 has ended");
  });
}

TEST_F(Nccl, ACallThatAPeerAbortedIsNeverRead) {
  const auto rank_1_gives_up = [&](int rank) {
    values(summed(on_gpu(1)));
    dist::barrier();
    if (rank == 1) {
      summed(on_gpu(4));
      throw std::domain_error("out of data");
    }
    std::this_thread::sleep_for(kWhile);
    EXPECT_ERROR(values(summed(on_gpu(4))), CommError, "rank 1 failed: out of data");
  };
  EXPECT_THROW(spawn(2, rank_1_gives_up), std::domain_error);
}

TEST_F(Nccl, WorkThatIsStuckInALaterGroupIsAbortedToo) {
  spawn(3, [&](int rank) {
    const Tensor x = on_gpu(4 + rank);
    dist::all_reduce(x.narrow(0, 0, 1));
    EXPECT_EQ(x[0].item<int>(), 3);
    EXPECT_STREQ(std::getenv("NCCL_SOCKET_IFNAME"), "=lo");
    dist::barrier();
    if (rank == 2) return;
    dist::all_reduce(x.narrow(0, 0, 1), dist::ReduceOp::sum, {0, 1});
    EXPECT_ERROR((dist::all_reduce(x, dist::ReduceOp::sum, {0, 1}), values(x)), CommError, "called all_reduce of");
  });
}

TEST_F(Nccl, TheStandInRejectsUnmatchedAndMisorderedCalls) {
  constexpr auto kSum = detail::Reduction::sum;
  const auto sum = [](GpuCommunicator& link, const Tensor& x) { link.all_reduce(kSum, local_of(x), local_of(x)); };
  const auto pass = [](GpuCommunicator& link, const Tensor& x, int rank) {
    const GpuCommunicator::Block block{1 - rank, &local_of(x)};
    rank == 0 ? link.exchange({&block, 1}, {}) : link.exchange({}, {&block, 1});
  };
  const auto in_order = [&](int rank, GpuCommunicator& link, const Tensor& x) {
    sum(link, x);
    pass(link, x, rank);
  };
  const auto misordered = [&](int rank, GpuCommunicator& link, const Tensor& x) {
    if (rank == 0) pass(link, x, rank);
    sum(link, x);
    if (rank == 1) pass(link, x, rank);
  };
  const auto unequal = [&](int rank, GpuCommunicator& link, const Tensor& x) { sum(link, x.narrow(0, 0, 3 + rank)); };
  const auto unmatched = [&](int rank, GpuCommunicator& link, const Tensor& x) {
    if (rank == 0) pass(link, x, rank);
  };
  EXPECT_EQ(verdict(in_order), "");
  EXPECT_THAT(verdict(misordered), ::testing::HasSubstr("do not match"));
  EXPECT_THAT(verdict(unequal), ::testing::HasSubstr("do not match"));
  EXPECT_THAT(verdict(unmatched), ::testing::HasSubstr("unmatched"));
}

TEST_F(Cuda, MoreThreadRanksThanGpusDoWithoutNccl) {
  SKIP_ON_REAL_GPU();
  const auto two_of_many = [] {
    spawn(cuda::device_count() + 1, [](int rank) {
      if (rank > 1) return;
      const Tensor x = ones({3}, {.device = "cuda"});
      distributed::all_reduce(x, distributed::ReduceOp::sum, {0, 1});
      EXPECT_EQ(values(x), (Values{2, 2, 2}));
    });
  };
  EXPECT_EQ(counted(two_of_many).all_reduces, 0);
}

}  // namespace
}  // namespace oneflow::testing
