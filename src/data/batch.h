#pragma once

#include "data/corpus.h"
#include "data/windows.h"
#include "support/host_tensor.h"

namespace vitrail {

/// Inputs and the tokens that follow them, both i32 [sequences, context]. Filled again for each step.
struct Batch {
  static constexpr std::int32_t no_target = -1;

  Batch(int64_t sequences, int64_t context);

  /// Fills one row from a window of up to `context + 1` tokens, and pads the rest of it with `no_target`.
  /// An empty window gives a row of padding. Returns the number of targets.
  int64_t fill(int64_t row, Corpus& corpus, TokenRange window) const;

  HostTensor tokens;
  HostTensor targets;
};

}  // namespace vitrail
