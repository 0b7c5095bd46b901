#pragma once

#include "driver/placed_program.h"
#include "driver/step_settings.h"

namespace vitrail {

/// A model's compiled loss, with no backward pass.
class Scorer {
 public:
  /// Compiles.
  Scorer(const StepSettings& settings, ChipUse use);

  /// From the plan: the weights and the working memory.
  int64_t memory_bytes() { return weight_bytes_ + program_.program().working_bytes(); }

  /// The summed loss of an i32 [micro_batch, context] batch. A negative target is left out.
  double loss_sum(const NamedTensors& weights, const HostTensor& tokens, const HostTensor& targets);

 private:
  std::vector<WeightSpec> specs_;
  int64_t weight_bytes_;
  PlacedProgram program_;
};

}  // namespace vitrail
