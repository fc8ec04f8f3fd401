#include "output_folder.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "curves.h"
#include "oneflow/api/io/checkpoint.h"
#include "oneflow/core/error.h"

namespace oneflow::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRunKey = "run";

bool is_present(const fs::path& path) {
  std::error_code absent;
  return fs::exists(path, absent);
}

void write_text(const fs::path& path, const std::string& text) {
  std::ofstream file(path);
  if (!(file << text << std::flush)) {
    throw IoError(fmt::format(R"(Cannot write "{}": {})", path.string(), std::generic_category().message(errno)));
  }
}

std::string csv(const std::vector<EpochResult>& history) {
  std::string text = "epoch,loss,val_loss,val_accuracy,images_per_second,seconds,skipped\n";
  for (const EpochResult& row : history) {
    text += fmt::format("{},{},{},{},{:.1f},{:.2f},{}\n", row.epoch, row.loss, row.val_loss, row.val_accuracy,
                        row.images_per_second, row.seconds, row.skipped);
  }
  return text;
}

}  // namespace

void OutputFolder::require_unused() const {
  if (is_present(checkpoint())) {
    throw ValueError(
        fmt::format(R"("{}" holds a run already; go on with --resume, or choose another --out)", path_.string()));
  }
  for (const fs::path& file : {model(), metrics(), curves()}) {
    if (is_present(file))
      throw ValueError(fmt::format(R"("{}" would be overwritten; choose another --out)", file.string()));
  }
}

void OutputFolder::create() const {
  std::error_code error;
  fs::create_directories(path_, error);
  if (!error && access(path_.c_str(), W_OK | X_OK) != 0) error.assign(errno, std::generic_category());
  if (error) throw IoError(fmt::format(R"(Cannot write to --out "{}": {})", path_.string(), error.message()));
}

std::optional<Run> OutputFolder::saved_run() const {
  if (!is_present(checkpoint())) return {};
  const Metadata metadata = inspect_checkpoint(checkpoint()).metadata;
  try {
    if (!metadata.contains(kRunKey)) throw ValueError("`oneflow train` did not write it");
    return parse_run(plain_text(metadata.at(kRunKey)));
  } catch (const std::exception& error) {
    throw CheckpointError(fmt::format(R"(Cannot resume from "{}": {})", checkpoint().string(), error.what()));
  }
}

void OutputFolder::save_checkpoint(StateDict state, const Run& run, const ModelCard& card) const {
  add_card(state, card);
  state.metadata()[kRunKey] = json_text(run);
  save(state, checkpoint());
}

void OutputFolder::save_results(StateDict weights, const Run& run, const ModelCard& card) const {
  add_card(weights, card);
  save(weights, model());
  write_text(metrics(), csv(run.history));
  write_text(curves(), curves_svg(run.history));
}

}  // namespace oneflow::tools
