#pragma once

#include "driver/trainer.h"
#include "models/gpt_config.h"

namespace vitrail {

/// Normal noise as `weight_specs` asks, cut at 3.7 deviations. An element depends on the seed, its weight's
/// name and its position alone.
NamedTensors initial_weights(const GptConfig& model, int64_t seed);

/// These weights, with zero moments.
TrainingState initial_state(NamedTensors weights);

bool is_finite(const TrainingState& state);

}  // namespace vitrail
