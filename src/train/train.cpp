#include "train/train.h"

#include "photonic/file/hardware_file.h"
#include "support/stopwatch.h"
#include "train/config_file.h"
#include "train/limits.h"
#include "train/resolve.h"
#include "train/run_directory.h"
#include "train/training_loop.h"
#include "train/training_state.h"

namespace vitrail {
namespace {

void check_out(const std::string& out) {
  if (out.empty()) reject("--out is required: give a directory for the run");
  if (out.find("://") != std::string::npos) reject("--out {} is a URL; give a local directory", out);
}

std::string describe_arithmetic(const TrainOptions& options, const StepSettings& step) {
  const Machine& machine = step.compile.machine;
  return fmt::format("Vitrail {}, {}, {}, {} thread{}, micro-batch {}", VITRAIL_VERSION,
                     options.compute.precision, machine.name, machine.workers,
                     machine.workers == 1 ? "" : "s", step.micro_batch);
}

/// The newest good checkpoint, with a warning for each that was passed over.
std::optional<Checkpoint> resume(Checkpoints& checkpoints, const RunLayout& layout,
                                 const TrainCallbacks& callbacks) {
  std::vector<std::string> damage;
  auto checkpoint = checkpoints.load_newest([&](const std::string& cause) { damage.push_back(cause); });
  if (!checkpoint && ModelFolder::has_weights(layout.model())) {
    reject(
        "{} has no checkpoint to resume from{}; starting again would overwrite {}, so move that away first",
        layout.root.string(), damage.empty() ? "" : fmt::format(" ({})", damage.front()),
        layout.model().string());
  }
  for (const std::string& cause : damage) {
    callbacks.on_warning(checkpoint
                             ? fmt::format("{}; falling back to step {}", cause, checkpoint->record.step)
                             : fmt::format("{}; starting again", cause));
  }
  return checkpoint;
}

RunOutline outline_of(const TrainOptions& options, const StepSettings& step, const Trainer& trainer,
                      const Split& split, const Checkpoint& start) {
  const int64_t tokens_per_step = step.batch * step.model.context;
  const double peak_steps_per_s =
      measure_peak_flops(step.compile.machine, step.precision) / trainer.flops_per_step();
  return {.arithmetic = start.arithmetic,
          .hardware = step.chip ? describe(step.chip->hardware()) : "",
          .parameters = parameter_count(step.model),
          .training_tokens = split.training.size,
          .memory_bytes = trainer.memory_bytes(),
          .steps = options.steps,
          .resumed_from = start.record.step,
          .tokens_per_step = tokens_per_step,
          .peak_tokens_per_s = peak_steps_per_s * static_cast<double>(tokens_per_step)};
}

}  // namespace

TrainResult train(const TrainOptions& options, const TrainCallbacks& callbacks) {
  const Stopwatch clock;
  check_options(options);
  check_out(options.out);
  const ResolvedModel model = resolve_model(options.model);
  StepSettings step = resolve_step(model.shape, options.batch, resolve_target(options.compute, options.seed));
  step.optimizer = options.optimizer;

  Corpus corpus = resolve_data(options.data, options.out);
  const Split split = split_corpus(corpus.size(), model.shape.context);
  corpus.check_vocabulary(model.shape.vocab);

  const TrainOptions run = spelled_out(options, model, step);
  const auto weights_digest = model.folder ? std::optional(model.folder->weights_digest()) : std::nullopt;
  RunDirectory directory(options.out, {run, corpus.fingerprint(), weights_digest,
                                       step.chip ? to_toml(step.chip->hardware()) : ""});
  Trainer trainer = compile_within_memory(step);
  std::optional<Inspector> inspector;
  if (step.chip) {
    // A core's model takes memory to compile, so that comes before the state and the arena take theirs.
    inspector.emplace(step, Inspector::Scope::gradients);
    trainer.scorer();
  }

  Checkpoints checkpoints(directory.layout().checkpoints(), directory.run(), model.shape);
  std::optional<Checkpoint> start = resume(checkpoints, directory.layout(), callbacks);
  const std::string arithmetic = describe_arithmetic(run, step);
  if (!start) {
    start = {
        initial_state(model.folder ? model.folder->read_weights() : initial_weights(model.shape, run.seed))};
  } else if (start->arithmetic != arithmetic && start->record.step < run.steps) {
    callbacks.on_warning(
        fmt::format("the checkpoint was made with {}, so losses will match an unbroken run's only "
                    "to rounding",
                    start->arithmetic));
  }
  start->arithmetic = arithmetic;
  std::optional<HealthLog> health;
  if (step.chip) health.emplace(directory.layout().health(), start->record.step);

  // Every refusal comes before this, the first write.
  directory.start(config_text(run));
  if (health) health->start();
  const RunOutline outline = outline_of(run, step, trainer, split, *start);
  callbacks.on_start(outline);
  const LoopResult loop = run_training_loop(
      {run, step, split, directory.layout(), callbacks, corpus, trainer, checkpoints, inspector, health},
      *start);
  return {.outline = outline,
          .last = loop.last,
          .finished = loop.last.step == run.steps && loop.last.val_loss,
          .model = directory.layout().model(),
          .seconds = clock.seconds(),
          .tokens_per_s = loop.tokens_per_s,
          .health = health ? health->last() : HealthRecord()};
}

}  // namespace vitrail
