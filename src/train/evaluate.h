#pragma once

#include <optional>

#include "train/health_report.h"
#include "train/options.h"
#include "train/scoring.h"
#include "train/stop_request.h"

namespace vitrail {

struct Evaluation {
  Score score;
  HealthReport health;  ///< Of the first few sequences, at the gains that the last were scored with.
};

/// Scores a trained model on all of the data, in windows of its context that do not overlap, as validation
/// does. Nothing if it was asked to stop.
std::optional<Evaluation> evaluate(const EvaluateOptions& options,
                                   const StopRequest& should_stop = never_stop);

}  // namespace vitrail
