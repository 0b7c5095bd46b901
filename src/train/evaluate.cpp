#include "train/evaluate.h"

#include <cmath>
#include <limits>

#include "support/error.h"
#include "train/limits.h"
#include "train/resolve.h"

namespace vitrail {

std::optional<Score> evaluate(const EvaluateOptions& options, const StopRequest& should_stop) {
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
  Scorer scorer = compile_scorer_within_memory(resolve_step(shape, {rows}, options.compute));
  const auto result =
      score(scorer, model.read_weights(), corpus, windows, {rows, shape.context}, should_stop);
  if (result && !std::isfinite(result->loss)) {
    reject("the model in {} gives a loss that is not finite", model.path().string());
  }
  return result;
}

}  // namespace vitrail
