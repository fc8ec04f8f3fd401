#pragma once

#include "options.h"
#include "run.h"
#include "training_data.h"

namespace oneflow::tools {

/// A new run, or the one to resume. Every rank calls it; only rank 0 reads the output folder and the weights.
/// Throws ValueError if the ranks' data differ, or if the flags or the data are not those of the resumed run.
Run plan_run(const TrainOptions& options, const TrainingData& data);

}  // namespace oneflow::tools
