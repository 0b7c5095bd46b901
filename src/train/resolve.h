#pragma once

#include <optional>

#include "data/corpus.h"
#include "driver/trainer.h"
#include "train/model_folder.h"
#include "train/options.h"

// From options, each within its own limits, to what the driver takes. These reject options that contradict
// each other.

namespace vitrail {

struct ResolvedModel {
  GptConfig shape;
  std::optional<ModelFolder> folder;  ///< Nothing for a preset.
};

/// A preset's name wins over a folder of that name. Shape options override a preset, and must agree with a
/// folder.
ResolvedModel resolve_model(const ModelOptions& options);

/// A folder of data leaves out the run directories in it, and `own_folder`, which may be about to become one.
Corpus resolve_data(const std::vector<std::string>& paths, const Path& own_folder);

/// Loads the hardware, if there is any, and its driver. The seed decides its noise.
Target resolve_target(const ComputeOptions& compute, int64_t seed);

/// With the default optimiser.
StepSettings resolve_step(const GptConfig& shape, const BatchOptions& batch, const Target& target);

/// The same run with every default written out and every path absolute.
TrainOptions spelled_out(TrainOptions options, const ResolvedModel& model, const StepSettings& step);

}  // namespace vitrail
