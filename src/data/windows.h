#pragma once

#include "support/arithmetic.h"
#include "support/random_stream.h"

// Which stretches of a corpus are trained on and scored.

namespace vitrail {

/// Consecutive tokens of a corpus. As one sequence of a batch, each token but the last predicts the next.
struct TokenRange {
  int64_t start = 0;
  int64_t size = 0;

  bool operator==(const TokenRange&) const = default;
};

struct Split {
  TokenRange training;
  TokenRange validation;  ///< The last tenth.
};

/// Rejects a corpus too short to give one whole training sequence and one prediction for validation.
Split split_corpus(int64_t tokens, int64_t context);

/// The order of training. An epoch cuts the range into windows of `context` predictions, from an offset of
/// its own, and visits each once in an order of its own. Takes constant time and memory, whatever the sample.
class TrainingWindows {
 public:
  /// The range is longer than the context.
  TrainingWindows(TokenRange range, int64_t context, int64_t seed);

  int64_t per_epoch() const { return per_epoch_; }
  /// `sample` counts the sequences of the whole run, from 0.
  TokenRange operator[](int64_t sample) const;

 private:
  TokenRange range_;
  int64_t context_;
  int64_t per_epoch_;
  RandomStream offsets_;
  RandomStream orders_;
};

/// Windows that predict every token of the range but the first exactly once; the last may be short. If there
/// are more than `most`, that many of them, evenly spaced.
class ScoringWindows {
 public:
  ScoringWindows(TokenRange range, int64_t context, int64_t most);

  int64_t size() const { return size_; }
  TokenRange operator[](int64_t index) const;

 private:
  TokenRange range_;
  int64_t context_;
  int64_t available_;
  int64_t size_;
};

}  // namespace vitrail
