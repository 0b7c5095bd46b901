#include "train/timetable.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace vitrail {
namespace {

constexpr double final_lr_share = 0.1;

// A validation batch costs a third of a step, so by default the periodic validations take 2% of a run, and
// the last one, which is the figure that gets quoted, 3% at most.
constexpr int64_t steps_for_a_periodic_batch = 16;
constexpr int64_t steps_for_a_final_batch = 10;
constexpr int64_t fewest_batches = 4;
constexpr int64_t most_batches = 1000;

bool is_multiple(int64_t step, int64_t interval) { return interval > 0 && step % interval == 0; }

}  // namespace

double learning_rate(const TrainOptions& options, int64_t step) {
  const int64_t warmup = options.warmup.value();
  if (step <= warmup) return options.lr * (static_cast<double>(step) / static_cast<double>(warmup));
  const double progress = static_cast<double>(step - warmup) / static_cast<double>(options.steps - warmup);
  const double remaining = 0.5 * (1 + std::cos(std::numbers::pi * progress));
  return options.lr * (final_lr_share + ((1 - final_lr_share) * remaining));
}

int64_t validation_batches(const TrainOptions& options, int64_t step) {
  const bool is_last = step == options.steps;
  if (!is_last && !is_multiple(step, options.eval_every)) return 0;
  if (options.eval_batches > 0) return options.eval_batches;
  const int64_t affordable =
      is_last ? options.steps / steps_for_a_final_batch : options.eval_every / steps_for_a_periodic_batch;
  return std::clamp(affordable, fewest_batches, most_batches);
}

bool is_checkpoint_step(const TrainOptions& options, int64_t step) {
  return is_multiple(step, options.checkpoint_every);
}

}  // namespace vitrail
