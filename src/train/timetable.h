#pragma once

#include "train/options.h"

// What happens at each step of a run. Steps count from 1, and the options are spelled out.

namespace vitrail {

/// Rises linearly to `lr` at step `warmup`, then follows a cosine to a tenth of it at the last step.
double learning_rate(const TrainOptions& options, int64_t step);

/// The most batches that the validation after this step reads; 0 if there is none. The last step has one.
int64_t validation_batches(const TrainOptions& options, int64_t step);

bool is_checkpoint_step(const TrainOptions& options, int64_t step);

}  // namespace vitrail
