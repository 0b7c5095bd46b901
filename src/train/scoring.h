#pragma once

#include <optional>

#include "data/batch.h"
#include "driver/scorer.h"
#include "train/stop_request.h"

namespace vitrail {

struct Score {
  double loss = 0;     ///< The mean, in nats for a token.
  int64_t tokens = 0;  ///< Predicted.
};

/// Scores the windows, of which there is at least one, through `batch`, which has the scorer's micro-batch
/// shape. Nothing if it was asked to stop.
std::optional<Score> score(Scorer& scorer, const NamedTensors& weights, Corpus& corpus,
                           const ScoringWindows& windows, const Batch& batch, const StopRequest& should_stop);

}  // namespace vitrail
