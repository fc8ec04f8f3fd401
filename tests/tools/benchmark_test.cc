#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "support/program.h"

namespace oneflow::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

ProgramResult benchmark(std::vector<std::string> flags) {
  flags.insert(flags.begin(), ONEFLOW_BENCHMARK);
  return run_program(flags);
}

std::vector<nlohmann::json> json_lines(std::vector<std::string> flags) {
  flags.insert(flags.end(), {"--json", "--warmup", "0"});
  const ProgramResult result = benchmark(flags);
  EXPECT_EQ(result.status, 0) << result.err;
  std::vector<nlohmann::json> lines;
  std::istringstream out(result.out);
  for (std::string line; std::getline(out, line);) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

TEST(Benchmark, NamesTheHardwareAndPrintsALineForEachBatch) {
  const ProgramResult result =
      benchmark({"--batch", "2,1", "--times", "2", "--warmup", "0", "--threads", "1", "--forward-only"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.out, ContainsRegex("^ResNet50 float32 inference on cpu: .+, 1 thread, "));
  for (const std::string batch : {"2", "1"}) {
    EXPECT_THAT(result.out, ContainsRegex(R"(oneflow-mini resnet50 time: [0-9.]+ms \(= [0-9.]+ms / 2, input_shape=\[)" +
                                          batch + ", 3, 224, 224\\]\\)\n  [0-9.]+ images/s, peak memory [0-9]+ MiB\n"));
  }
}

TEST(Benchmark, ReallyTrainsFusedOrNot) {
  const auto first = json_lines({"--batch", "1", "--times", "1"}).at(0);
  const auto fused = json_lines({"--batch", "1", "--times", "3"}).at(0);
  const auto unfused = json_lines({"--batch", "1", "--times", "1", "--no-fuse"}).at(0);
  EXPECT_EQ(first["batch"], 1);
  EXPECT_GT(first["median_ms"].get<double>(), 0);
  EXPECT_GT(first["peak_rss_mib"].get<double>(), 290);  // Weights, gradients and momentum alone.
  EXPECT_NEAR(first["loss"].get<double>(), std::log(1000), 2);
  EXPECT_LT(fused["loss"].get<double>(), first["loss"].get<double>() - 0.5);
  EXPECT_NEAR(unfused["loss"].get<double>(), first["loss"].get<double>(), 1e-3);
}

TEST(Benchmark, TrainsInBfloat16) {
  const auto line = json_lines({"--batch", "1", "--times", "2", "--dtype", "bfloat16"}).at(0);
  EXPECT_EQ(line["dtype"], "bfloat16");
  EXPECT_LT(line["loss"].get<double>(), std::log(1000));
}

TEST(Benchmark, TrainsOnTwoRanksAndPrintsOnce) {
  const ProgramResult result = benchmark({"--batch", "1", "--times", "1", "--warmup", "0", "--world-size", "2"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, HasSubstr("ms / 1, input_shape=[1, 3, 224, 224], ddp, world size=2)\n"));
  EXPECT_EQ(std::ranges::count(result.out, '\n'), 3);
}

TEST(BenchBoxing, PrintsALineForEachCaseAndSize) {
  const ProgramResult result = run_program(
      {ONEFLOW_COMMAND, "bench", "boxing", "--world-size", "3", "--bytes", "4,4096", "--seconds", "0", "--json"});
  EXPECT_EQ(result.status, 0) << result.err;
  std::vector<nlohmann::json> lines;
  std::istringstream out(result.out);
  for (std::string line; std::getline(out, line);) lines.push_back(nlohmann::json::parse(line));
  ASSERT_EQ(lines.size(), 14);
  EXPECT_EQ(lines[7]["case"], "P to B");
  EXPECT_EQ(lines[7]["bytes"], 4096);
  EXPECT_EQ(lines[7]["world_size"], 3);
  EXPECT_GT(lines[7]["median_us"].get<double>(), 0);
}

TEST(BenchBoxing, RefusesBadFlags) {
  for (const char* flag : {"--bytes=3", "--world-size=0", "--seconds=-1", "--device=tpu"}) {
    const ProgramResult result = run_program({ONEFLOW_COMMAND, "bench", "boxing", flag});
    EXPECT_NE(result.status, 0) << flag;
    EXPECT_EQ(result.out, "");
  }
}

TEST(Benchmark, AnswersBadFlagsWithOneLine) {
  const std::vector<std::pair<std::vector<std::string>, std::string>> cases = {
      {{"--batch", "0"}, "--batch"},           {{"--times", "many"}, "--times"},
      {{"--world-size", "0"}, "--world-size"}, {{"--fast"}, "--fast"},
      {{"--graph"}, "--graph needs a GPU"},    {{"--graph", "--world-size", "2"}, "--graph takes one rank"},
      {{"--device", "tpu"}, "unknown device"}, {{"--device", "cuda:200"}, "cannot use cuda:200"}};
  for (const auto& [flags, cause] : cases) {
    const ProgramResult result = benchmark(flags);
    EXPECT_NE(result.status, 0);
    EXPECT_EQ(result.out, "");
    EXPECT_THAT(result.err, HasSubstr(cause));
    EXPECT_EQ(result.err.find('\n'), result.err.size() - 1);
  }
}

}  // namespace
}  // namespace oneflow::testing
