#include "train/scoring.h"

namespace vitrail {

std::optional<Score> score(Scorer& scorer, const NamedTensors& weights, Corpus& corpus,
                           const ScoringWindows& windows, const Batch& batch,
                           const StopRequest& should_stop) {
  const int64_t rows = batch.tokens.shape()[0];
  double loss_sum = 0;
  int64_t tokens = 0;
  for (int64_t first = 0; first < windows.size(); first += rows) {
    if (should_stop()) return std::nullopt;
    for (int64_t row = 0; row < rows; ++row) {
      tokens += batch.fill(row, corpus, first + row < windows.size() ? windows[first + row] : TokenRange());
    }
    loss_sum += scorer.loss_sum(weights, batch.tokens, batch.targets);
  }
  return Score{loss_sum / static_cast<double>(tokens), tokens};
}

}  // namespace vitrail
