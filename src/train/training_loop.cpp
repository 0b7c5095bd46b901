#include "train/training_loop.h"

#include <cmath>

#include "data/batch.h"
#include "driver/shared_chip.h"
#include "support/stopwatch.h"
#include "train/model_folder.h"
#include "train/scoring.h"
#include "train/timetable.h"
#include "train/training_state.h"

namespace vitrail {
namespace {

/// The runs on a chip in one step. Each series has its own noise, so none depends on whether another took
/// place.
enum class Series : std::uint8_t { training, validation, inspection };

class TrainingLoop {
 public:
  TrainingLoop(const PreparedRun& run, Checkpoint start)
      : run_(run),
        current_(std::move(start)),
        windows_(run.split.training, run.step.model.context, run.options.seed),
        batch_(run.step.batch, run.step.model.context),
        validation_batch_(run.step.micro_batch, run.step.model.context),
        metrics_(run.layout.metrics(), step()),
        checkpointed_step_(step()) {
    if (chip() != nullptr) chip()->set_gains(current_.gains);
  }

  LoopResult run() {
    const int64_t first_step = step();
    try {
      // The checkpoint's own line is written again, since a stop may have cut its validation short.
      if (first_step > 0) validate_and_log();
      while (step() < run_.options.steps && !run_.callbacks.should_stop()) advance();
    } catch (const ChipFailure& failure) {
      throw ChipFailure(
          fmt::format("{}; the run stopped after step {}, and {}", failure.what(), step(), what_is_kept()));
    }
    if (step() > exported_step_) save();

    LoopResult result{current_.record};
    if (step() > first_step) {
      result.tokens_per_s = static_cast<double>(step() - first_step) * tokens_per_step() / stepping_seconds_;
    }
    return result;
  }

 private:
  int64_t step() const { return current_.record.step; }
  double tokens_per_step() const { return static_cast<double>(batch_.tokens.size()); }

  SharedChip* chip() const { return run_.step.chip.get(); }

  void begin(Series series, int64_t number) const {
    if (chip() != nullptr) chip()->begin(number, static_cast<int64_t>(series));
  }

  void advance() {
    const int64_t next = step() + 1;
    const bool inspects = run_.health && (next == 1 || validation_batches(run_.options, next) > 0);
    if (inspects) inspect(next);
    take_step(next);
    validate_and_log();
    run_.callbacks.on_step(current_.record);
    if (inspects) run_.callbacks.on_health(run_.health->last());
    if (is_checkpoint_step(run_.options, step())) save();
  }

  void fill_batch() {
    const int64_t rows = run_.step.batch;
    for (int64_t row = 0; row < rows; ++row) batch_.fill(row, run_.corpus, windows_[(step() * rows) + row]);
  }

  /// Comes before the step, so that it sees the step's weights and gains, even if the step diverges.
  void inspect(int64_t next) {
    fill_batch();
    begin(Series::inspection, next);
    run_.health->append({next, report_of(run_.inspector.value().measure(current_.state.weights, batch_.tokens,
                                                                        batch_.targets))});
  }

  void take_step(int64_t next) {
    const Stopwatch clock;
    fill_batch();
    begin(Series::training, next);
    const double lr = learning_rate(run_.options, next);
    const StepResult result = run_.trainer.step(current_.state, batch_.tokens, batch_.targets, next, lr);
    const double seconds = clock.seconds();

    stepping_seconds_ += seconds;
    current_.record = {.step = next,
                       .loss = result.loss,
                       .lr = lr,
                       .grad_norm = result.gradient_norm,
                       .step_ms = std::round(seconds * 1e7) / 1e4,
                       .tokens_per_s = std::round(tokens_per_step() / seconds * 100) / 100};
    check_finite("the loss", result.loss);
    check_finite("the gradient's norm", result.gradient_norm);
  }

  void validate_and_log() {
    const int64_t batches = validation_batches(run_.options, step());
    if (batches > 0 && !current_.record.val_loss) {
      const ScoringWindows windows(run_.split.validation, run_.step.model.context, batches * run_.step.batch);
      begin(Series::validation, step());
      if (const auto result = score(run_.trainer.scorer(), current_.state.weights, run_.corpus, windows,
                                    validation_batch_, run_.callbacks.should_stop)) {
        check_finite("the validation loss", result->loss);
        current_.record.val_loss = result->loss;
      }
    }
    metrics_.append(current_.record);
  }

  /// In this order, whatever survives a crash has what it needs: a checkpoint its metrics, a model its
  /// checkpoint.
  void save() {
    metrics_.sync();
    if (run_.health) run_.health->sync();
    if (chip() != nullptr) current_.gains = chip()->gains();
    if (step() > checkpointed_step_) {
      if (!is_finite(current_.state)) diverge("a weight or its moment is NaN or infinite");
      run_.checkpoints.save(current_);
      checkpointed_step_ = step();
    }
    run_.checkpoints.prune(run_.options.keep);
    // After a fallback, the exported model is ahead of the run until the run catches up.
    const bool is_behind = step() < run_.options.steps && run_.checkpoints.has_later_than(step());
    if (!is_behind || !std::filesystem::exists(run_.layout.model())) {
      if (run_.step.chip)
        ModelFolder::write_gains(run_.layout.model(), current_.gains, run_.step.chip->hardware());
      ModelFolder::write(run_.layout.model(), run_.step.model, current_.state.weights);
    }
    exported_step_ = step();
  }

  void check_finite(std::string_view what, double value) const {
    if (!std::isfinite(value)) diverge(fmt::format("{} is {}", what, std::isnan(value) ? "NaN" : "infinite"));
  }

  std::string what_is_kept() const {
    if (checkpointed_step_ == 0) return "there is no checkpoint yet";
    return fmt::format("the last good checkpoint is {}",
                       run_.checkpoints.path_of(checkpointed_step_).string());
  }

  [[noreturn]] void diverge(std::string symptom) const {
    if (run_.health && !run_.health->last().products.empty()) {
      const auto& [measured_step, products] = run_.health->last();
      symptom +=
          fmt::format("; the worst products at step {} were {}", measured_step, describe_worst(products, 3));
    }
    throw DivergenceError(
        fmt::format("training diverged at step {}: {}; {}; try a lower --lr{} with a new --out", step(),
                    symptom, what_is_kept(), run_.health ? " or other hardware settings" : ""));
  }

  PreparedRun run_;
  Checkpoint current_;
  TrainingWindows windows_;
  Batch batch_;
  Batch validation_batch_;
  MetricsLog metrics_;
  int64_t checkpointed_step_;
  int64_t exported_step_ = 0;  ///< By this process, since an earlier one may have died before it exported.
  double stepping_seconds_ = 0;
};

}  // namespace

LoopResult run_training_loop(const PreparedRun& run, Checkpoint start) {
  return TrainingLoop(run, std::move(start)).run();
}

}  // namespace vitrail
