#pragma once

#include <filesystem>
#include <optional>
#include <utility>

#include "../model_card.h"
#include "run.h"

namespace oneflow::tools {

/// The files of a run. Only rank 0 touches them.
class OutputFolder {
 public:
  explicit OutputFolder(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path checkpoint() const { return path_ / "checkpoint.safetensors"; }
  std::filesystem::path model() const { return path_ / "model.safetensors"; }

  /// Throws ValueError if a new run would overwrite anything.
  void require_unused() const;
  /// Throws IoError unless it can then be written to.
  void create() const;

  /// None without a checkpoint. Throws CheckpointError.
  std::optional<Run> saved_run() const;
  /// `state` holds the model under "model".
  void save_checkpoint(StateDict state, const Run& run, const ModelCard& card) const;
  /// The model, the metrics and the curves. All follow from the checkpoint, so they are written after it.
  void save_results(StateDict weights, const Run& run, const ModelCard& card) const;

 private:
  std::filesystem::path metrics() const { return path_ / "metrics.csv"; }
  std::filesystem::path curves() const { return path_ / "curves.svg"; }

  std::filesystem::path path_;
};

}  // namespace oneflow::tools
