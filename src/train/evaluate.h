#pragma once

#include <optional>

#include "train/options.h"
#include "train/scoring.h"
#include "train/stop_request.h"

namespace vitrail {

/// Scores a trained model on all of the data, in windows of its context that do not overlap, as validation
/// does. Nothing if it was asked to stop.
std::optional<Score> evaluate(const EvaluateOptions& options, const StopRequest& should_stop = never_stop);

}  // namespace vitrail
