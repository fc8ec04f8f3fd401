#include <fmt/core.h>
#include <oneflow/api/distributed/explain.h>
#include <oneflow/core/error.h>

#include <memory>

#include "commands.h"
#include "layout_text.h"

namespace oneflow::tools {
namespace {

struct Flags {
  std::string shape;
  std::string from;
  std::string to;
  std::string dtype = "float32";
  int world_size = 0;
  std::optional<int> rank;
};

DType dtype_named(const std::string& name) {
  for (int code = 0; code <= static_cast<int>(float64); ++code) {
    if (to_string(static_cast<DType>(code)) == name) return static_cast<DType>(code);
  }
  throw ValueError(fmt::format(R"(unknown dtype "{}")", name));
}

}  // namespace

Command add_boxing(CLI::App& app) {
  const auto flags = std::make_shared<Flags>();
  CLI::App* boxing = app.add_subcommand("boxing", "Inspect changes of a global tensor's layout")->require_subcommand(1);
  CLI::App* command = boxing->add_subcommand("explain", "Print each rank's steps and bytes, with no ranks running");
  command->add_option("--shape", flags->shape, "The logical shape, such as 8,4 or ()")
      ->required()
      ->option_text("SIZES (required)");
  command->add_option("--from", flags->from, "Such as 'S(0) on cpu[0..7]' or '(P, B) on cuda[[0, 1], [2, 3]]'")
      ->required()
      ->option_text("LAYOUT (required)");
  command->add_option("--to", flags->to, "The same; an SBP alone keeps the placement")
      ->required()
      ->option_text("LAYOUT (required)");
  command->add_option("--world-size", flags->world_size, "Lets --from be an SBP alone, on cpu[0..N-1]")
      ->check(CLI::Range(1, kMaxRanks))
      ->option_text("N");
  command->add_option("--dtype", flags->dtype, "The element type")->option_text("NAME=float32");
  command->add_option("--rank", flags->rank, "List this rank alone, with every step")->option_text("R");
  return {command, [flags] {
            const Layout from = parse_layout(flags->from, first_ranks(flags->world_size));
            const Layout to = parse_layout(flags->to, from.placement);
            fmt::print("{}",
                       explain_boxing(parse_shape(flags->shape), from, to, {dtype_named(flags->dtype), flags->rank}));
          }};
}

}  // namespace oneflow::tools
