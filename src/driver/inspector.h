#pragma once

#include "driver/placed_program.h"
#include "driver/step_settings.h"

namespace vitrail {

/// Measures how a model's products fare on its chip. It changes no weight and no gain.
class Inspector {
 public:
  /// The products of the loss alone, or those of its gradients too.
  enum class Scope : std::uint8_t { forward, gradients };

  /// Compiles. The settings have a chip.
  Inspector(const StepSettings& settings, Scope scope);

  /// Takes a batch of at least a micro-batch's sequences, and reads the first few.
  std::vector<photonic::Health> measure(const NamedTensors& weights, const HostTensor& tokens,
                                        const HostTensor& targets) const;

 private:
  std::vector<WeightSpec> specs_;
  int64_t sequences_;
  PlacedProgram program_;
};

}  // namespace vitrail
