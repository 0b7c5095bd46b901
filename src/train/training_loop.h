#pragma once

#include <optional>

#include "data/corpus.h"
#include "data/windows.h"
#include "driver/inspector.h"
#include "train/checkpoints.h"
#include "train/run_layout.h"
#include "train/train.h"

namespace vitrail {

/// A run whose settings are checked and spelled out, and whose directory is locked.
struct PreparedRun {
  const TrainOptions& options;
  const StepSettings& step;
  const Split& split;
  const RunLayout& layout;
  const TrainCallbacks& callbacks;
  Corpus& corpus;
  Trainer& trainer;
  Checkpoints& checkpoints;
  // These two are present exactly when the step has a chip.
  const std::optional<Inspector>& inspector;
  std::optional<HealthLog>& health;
};

struct LoopResult {
  StepRecord last;
  std::optional<double> tokens_per_s;  ///< Nothing if no step was taken.
};

/// Steps, validates, logs and saves, from `start` to the last step or a request to stop. `start` is either a
/// checkpoint on disk or, at step 0, the initial state; its tensors are updated in place.
LoopResult run_training_loop(const PreparedRun& run, Checkpoint start);

}  // namespace vitrail
