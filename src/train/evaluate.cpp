#include "train/evaluate.h"

#include <cmath>
#include <limits>

#include "driver/inspector.h"
#include "support/error.h"
#include "train/limits.h"
#include "train/resolve.h"

namespace vitrail {

std::optional<Evaluation> evaluate(const EvaluateOptions& options, const StopRequest& should_stop) {
  check_options(options);
  const ModelFolder model(options.model);
  const GptConfig& shape = model.shape();
  Corpus corpus = resolve_data(options.data, options.model);
  if (corpus.size() < 2) reject("the data is too short: it has 1 byte, and a prediction needs 2");
  corpus.check_vocabulary(shape.vocab);

  const int64_t most_windows =
      options.eval_batches ? *options.eval_batches * options.batch : std::numeric_limits<int64_t>::max();
  const ScoringWindows windows({0, corpus.size()}, shape.context, most_windows);
  const int64_t rows = std::min(options.batch, windows.size());
  const StepSettings step = resolve_step(shape, {rows}, resolve_target(options.compute, options.seed));
  if (step.chip) model.load_gains(*step.chip);
  Scorer scorer = compile_scorer_within_memory(step);
  const NamedTensors weights = model.read_weights();
  const Batch batch(rows, shape.context);
  const auto result = score(scorer, weights, corpus, windows, batch, should_stop);
  if (!result) return std::nullopt;
  if (!std::isfinite(result->loss)) {
    reject("the model in {} gives a loss that is not finite", model.path().string());
  }
  if (!step.chip) return Evaluation{*result};
  for (int64_t row = 0; row < rows; ++row) batch.fill(row, corpus, windows[row]);
  const Inspector inspector(step, Inspector::Scope::forward);
  return Evaluation{*result, report_of(inspector.measure(weights, batch.tokens, batch.targets))};
}

}  // namespace vitrail
