#include <thread>

#include "support/environment.h"
#include "support/tensors.h"
#include "world.h"

// A failure closes a rank's links for good, so under the launcher each of these tests needs processes of its own.

namespace oneflow::testing {
namespace {

namespace dist = distributed;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Failure : public OnEachDevice {
 protected:
  /// On a GPU the error may come only when the result is read.
  static void sum_of(int64_t count) {
    const Tensor x = ones({count}, here());
    dist::all_reduce(x);
    x.to("cpu");
  }

  /// Lets the last rank misbehave, once all are connected, and checks the error of each other rank.
  static void expect_others_get(const ::testing::Matcher<std::string>& message,
                                const std::function<void()>& misbehave) {
    const int n = world_size_or(3);
    spawn(n, [&](int rank) {
      sum_of(1);
      dist::barrier();
      if (rank == n - 1) return misbehave();
      EXPECT_THAT([] { sum_of(4); },
                  ::testing::ThrowsMessage<CommError>(AllOf(HasSubstr("all_reduce of float32 (4,)"), message)));
      EXPECT_ERROR(dist::barrier(), CommError, "this rank can communicate no more");
    });
  }

  static std::string last_rank() { return "rank " + std::to_string(world_size_or(3) - 1); }
};

TEST_P(Failure, DifferentShapes) {
  expect_others_get(AllOf(HasSubstr(last_rank()), HasSubstr("float32 (5,)"), HasSubstr("instead")),
                    [] { EXPECT_ERROR(sum_of(5), CommError, "float32 (4,)"); });
}

TEST_P(Failure, DifferentOps) {
  expect_others_get(AllOf(HasSubstr(last_rank()), HasSubstr("barrier on cpu")),
                    [] { EXPECT_ERROR(dist::barrier(), CommError, "all_reduce"); });
}

TEST_P(Failure, OneRankThrows) {
  const auto misbehave = [] { throw std::domain_error("out of data"); };
  try {
    expect_others_get(HasSubstr(last_rank() + " failed: out of data"), misbehave);
    EXPECT_TRUE(dist::is_launched() && dist::get_rank() < dist::get_world_size() - 1);
  } catch (const std::domain_error& error) {
    EXPECT_STREQ(error.what(), "out of data");
  }
}

TEST_P(Failure, OneRankSkipsTheCall) {
  try {
    expect_others_get(AllOf(HasSubstr(last_rank()), Not(HasSubstr("timed out"))), [] {});
  } catch (const CommError& error) {
    EXPECT_THAT(error.what(), HasSubstr("the end of spawn"));  // Where a process waits for the others.
  }
}

TEST_P(Failure, OneRankStalls) {
  const ScopedVariable timeout("ONEFLOW_COMM_TIMEOUT", "2");
  expect_others_get(AllOf(HasSubstr("timed out after 2 s"), HasSubstr(last_rank())), [] {
    std::this_thread::sleep_for(std::chrono::seconds(3));
    EXPECT_THROW(dist::barrier(), CommError);
  });
}

INSTANTIATE_ON_EACH_DEVICE(Failure);

}  // namespace
}  // namespace oneflow::testing
