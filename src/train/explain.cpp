#include "train/explain.h"

#include <fmt/core.h>

#include "driver/shared_chip.h"
#include "support/stopwatch.h"
#include "support/units.h"
#include "train/limits.h"
#include "train/resolve.h"
#include "train/training_state.h"

namespace vitrail {

Explanation explain(const ExplainOptions& options) {
  check_options(options);
  const GptConfig shape = resolve_model(options.model).shape;
  StepSettings step = resolve_step(shape, options.batch, resolve_target(options.compute, 0));
  step.compile.tiling = !options.no_tiling;
  step.compile.fusion = !options.no_fusion;
  step.compile.schedule = !options.no_schedule;
  check_arithmetic(step);

  const Stopwatch clock;
  Trainer trainer = options.measure ? compile_within_memory(step) : Trainer(step);
  Explanation result{parameter_count(shape), trainer.memory_bytes(), trainer.flops_per_step(),
                     clock.seconds()};
  result.text = fmt::format(
      "model: {} layers, width {}, {} heads, context {}, vocabulary {}; {} parameters\n"
      "step: batch {}, micro-batch {}, {}; {} operations, {}; compiled or loaded in {:.2f} s\n",
      shape.layers, shape.width, shape.heads, shape.context, shape.vocab,
      format_count(static_cast<double>(result.parameters)), step.batch, step.micro_batch,
      options.compute.precision, format_count(result.flops_per_step),
      format_bytes(static_cast<double>(result.memory_bytes)), result.compile_s);
  if (step.chip) result.text += fmt::format("hardware: {}\n", describe(step.chip->hardware()));
  const TrainingState state = options.measure ? initial_state(initial_weights(shape, 0)) : TrainingState();
  result.profile = trainer.profile(options.measure ? &state : nullptr);
  result.text += to_string(result.profile);
  return result;
}

}  // namespace vitrail
