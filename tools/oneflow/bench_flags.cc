#include <memory>

#include "bench_boxing.h"
#include "commands.h"
#include "common/command_line.h"
#include "common/ranks.h"

namespace oneflow::tools {

Command add_bench(CLI::App& app) {
  const auto flags = std::make_shared<BenchBoxingOptions>();
  CLI::App* bench = app.add_subcommand("bench", "Time a part of the runtime")->require_subcommand(1);
  CLI::App* boxing = bench->add_subcommand("boxing", "Time changes of layout of global tensors");
  boxing->add_option("--world-size", flags->world_size, "Ranks (default: the launcher's, or 2 threads)")
      ->check(CLI::Range(1, kMostRanks));
  boxing->add_option("--bytes", flags->bytes, "Sizes of the whole tensor, separated by commas")
      ->delimiter(',')
      ->check(CLI::Range(int64_t{4}, int64_t{1} << 40))
      ->capture_default_str();
  boxing->add_option("--seconds", flags->seconds, "Roughly how long to time each line")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  boxing->add_option("--device", flags->device, "auto, cpu or cuda")->capture_default_str();
  boxing->add_flag("--json", flags->json, "Print one JSON object for each line");
  return {bench, [flags] {
            flags->device = to_string(choose_device(flags->device));
            bench_boxing(*flags);
          }};
}

}  // namespace oneflow::tools
