#pragma once

#include "driver/scorer.h"
#include "driver/trainer.h"
#include "models/gpt_config.h"

namespace vitrail {

/// Within these, and the limit on a step's arithmetic, no size or count overflows 64 bits.
inline constexpr GptConfig largest_model{
    .layers = 1024, .width = 65536, .heads = 65536, .context = 1048576, .vocab = 16777216};
inline constexpr int64_t largest_batch = 1048576;

/// Rejects a step of more than 10^18 operations. Compiles nothing.
void check_arithmetic(const StepSettings& step);

/// Compiles the step, and rejects it if the plan needs more memory than is available. A step that no plan
/// could fit is rejected before compiling.
Trainer compile_within_memory(const StepSettings& step);

/// The same for the loss alone, whose micro-batch is the command's `--batch`.
Scorer compile_scorer_within_memory(const StepSettings& step);

/// Rejects a model whose weights alone need more memory than is available.
void check_weights_fit(const GptConfig& model);

}  // namespace vitrail
