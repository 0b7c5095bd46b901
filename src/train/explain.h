#pragma once

#include <string>

#include "driver/profile.h"
#include "train/options.h"

namespace vitrail {

struct Explanation {
  int64_t parameters = 0;
  int64_t memory_bytes = 0;
  double flops_per_step = 0;
  double compile_s = 0;
  std::string text;  ///< The model, and its step's groups, tiles, schedule and memory.
  Profile profile;
};

/// Compiles a model's training step and describes it. Unless it measures, the step need not fit in memory.
Explanation explain(const ExplainOptions& options);

}  // namespace vitrail
