#include <fmt/core.h>
#include <oneflow/oneflow.h>

#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "support/expect.h"
#include "support/files.h"

namespace oneflow::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

ProfileRow row_of(const Profile& profile, std::string_view name, int rank = 0) {
  for (const ProfileRow& row : profile.rows) {
    if (row.name == name && row.rank == rank) return row;
  }
  ADD_FAILURE() << "no row for " << name << " in\n" << to_string(profile);
  return {};
}

std::vector<nlohmann::json> events(const std::filesystem::path& trace, std::string_view phase) {
  std::vector<nlohmann::json> found;
  const nlohmann::json document = nlohmann::json::parse(read_file(trace));
  for (const nlohmann::json& event : document.at("traceEvents")) {
    if (event.at("ph") == phase) found.push_back(event);
  }
  return found;
}

void all_reduce_by_boxing() {
  ones({6}).to_global(Placement::all(), sbp::partial_sum).to_global(Placement::all(), sbp::broadcast);
}

TEST(Profiler, CountsTheWorkOfEachPass) {
  const Tensor x = randn({2, 4, 8, 8}).requires_grad_();
  const Tensor weight = randn({6, 2, 3, 3}).requires_grad_();
  const Tensor matrix = ones({3, 5});
  Profiler profiler;
  sum(conv2d(x, weight, {}, {.groups = 2})).backward();
  matmul(matrix, matrix.t());
  const Profile profile = profiler.stop();
  for (const char* pass : {"conv2d", "conv2d_input_grad", "conv2d_weight_grad"}) {
    EXPECT_EQ(row_of(profile, pass).flops, 2 * (2 * 6 * 6 * 6) * (2 * 3 * 3));
    EXPECT_EQ(row_of(profile, pass).bytes, 4 * (512 + 108 + 432));
  }
  EXPECT_EQ(row_of(profile, "matmul").flops, 2 * 3 * 3 * 5);
  EXPECT_TRUE(std::ranges::is_sorted(profile.rows, std::greater(), &ProfileRow::seconds));
}

TEST(Profiler, CountsTheBytesThatAreReadAndWritten) {
  const Tensor x = ones({10, 10});
  const Tensor row = ones({10}, {.dtype = int8}).expand({10, 10});
  Profiler profiler;
  x.mul_(x + row).copy_(row);
  const Profile profile = profiler.stop();
  EXPECT_EQ(row_of(profile, "add").bytes, 400 + 10 + 400);
  EXPECT_EQ(row_of(profile, "mul_").bytes, 3 * 400);
  EXPECT_EQ(row_of(profile, "copy_").bytes, 10 + 400);
}

TEST(Profiler, HearsEveryThreadDuringItsScopeAlone) {
  const Tensor x = ones({2});
  exp(x);
  Profiler outer;
  exp(x);
  Profiler inner({.by_shape = true});
  std::jthread([&] { exp(x); }).join();
  exp(x[0]);
  const Profile by_shape = inner.stop();
  exp(x);
  EXPECT_EQ(row_of(outer.stop(), "exp").calls, 4);
  std::set<std::string> operands;
  for (const ProfileRow& row : by_shape.rows) operands.insert(row.operands);
  EXPECT_THAT(operands, ElementsAre("float32() -> ()", "float32(2,) -> (2,)"));
  EXPECT_ERROR(inner.stop(), RuntimeError, "stopped already");
}

TEST(Profiler, PrintsItsTableUnlessStopped) {
  ::testing::internal::CaptureStderr();
  Profiler().stop();
  {
    const Profiler profiler;
    matmul(ones({4, 4}), ones({4, 4}));
    EXPECT_ERROR(floor_divide(tensor({1}), 0), ValueError, "division by zero");
  }
  const std::string table = ::testing::internal::GetCapturedStderr();
  EXPECT_THAT(table, ContainsRegex("^Profile of rank 0: .*\n +ms +% +calls +GFLOP/s +GB/s  op\n"));
  EXPECT_THAT(table, ContainsRegex(" 1 +[0-9.]+ +[0-9.]+  matmul\n"));
  EXPECT_THAT(table, HasSubstr("floor_divide\n"));
}

TEST(Profiler, TracesCallsAndAllocations) {
  const TemporaryFolder folder;
  const Tensor x = ones({250});
  Profiler profiler({.trace = folder / "trace.json"});
  exp(x);
  profiler.stop();
  const auto calls = events(folder / "trace.json", "X");
  const auto changes = events(folder / "trace.json", "i");
  const auto levels = events(folder / "trace.json", "C");
  ASSERT_EQ(calls.size(), 1);
  ASSERT_EQ(changes.size(), 2);
  EXPECT_EQ(calls[0]["name"], "exp");
  EXPECT_EQ(changes[0]["name"], "allocate");
  EXPECT_EQ(changes[1]["name"], "free");
  EXPECT_EQ(changes[1]["args"]["bytes"], 1000);
  EXPECT_LE(changes[0]["ts"], calls[0]["ts"]);
  EXPECT_LE(calls[0]["ts"], changes[1]["ts"]);
  EXPECT_EQ(levels.at(0)["args"]["bytes"].get<int64_t>() - levels.at(1)["args"]["bytes"].get<int64_t>(), 1000);
}

TEST(Profiler, KeepsRanksApartAndCountsNoTimeTwice) {
  const TemporaryFolder folder;
  Profiler profiler({.trace = folder / "trace.json"});
  spawn(2, [](int) { all_reduce_by_boxing(); });
  const Profile profile = profiler.stop();
  EXPECT_THAT(folder.names(), ElementsAre("trace.json"));
  for (const int rank : {0, 1}) {
    const ProfileRow collective = row_of(profile, "all_reduce", rank);
    const ProfileRow boxing = row_of(profile, "P to B for to_global", rank);
    EXPECT_EQ(collective.kind, "collective");
    EXPECT_EQ(collective.bytes, 2 * 6 * 4);
    EXPECT_EQ(events(folder / "trace.json", "M").at(rank)["args"]["name"], fmt::format("rank {}", rank));
    double boxing_us = 0;
    for (const nlohmann::json& call : events(folder / "trace.json", "X")) {
      if (call["cat"] == "boxing" && call["pid"] == rank + 1) boxing_us += call["dur"].get<double>();
    }
    EXPECT_NEAR((boxing.seconds + collective.seconds) * 1e6, boxing_us, 0.01);
  }
}

TEST(Profiler, MadeByARankRecordsThatRank) {
  const TemporaryFolder folder;
  spawn(2, [&](int rank) {
    nn::DistributedDataParallel<nn::Linear> model(nn::Linear(3, 2));
    Profiler profiler({.trace = folder / "trace.json"});
    sum(model(ones({1, 3}))).backward();
    const Profile profile = profiler.stop();
    EXPECT_GT(row_of(profile, "all_reduce", rank).calls, 0);
    for (const ProfileRow& row : profile.rows) EXPECT_EQ(row.rank, rank);
  });
  EXPECT_THAT(folder.names(), ElementsAre("trace.rank0.json", "trace.rank1.json"));
}

TEST(Profiler, RefusesABadPathBeforeTheWork) {
  const TemporaryFolder folder;
  EXPECT_ERROR(Profiler({.trace = folder / "missing/trace.json"}), IoError, "trace.json: there is no folder");
  EXPECT_ERROR(Profiler({.trace = folder.path()}), IoError, "it is a folder");
}

}  // namespace
}  // namespace oneflow::testing
