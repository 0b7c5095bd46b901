#pragma once

#include <memory>
#include <string>

#include "driver/step_settings.h"
#include "support/host_tensor.h"

namespace vitrail {

class Scorer;
struct Profile;

/// Everything that a step changes. Each map holds one fp32 tensor for each of the model's `weight_specs`.
struct TrainingState {
  NamedTensors weights;
  NamedTensors first_moments;
  NamedTensors second_moments;
};

struct StepResult {
  float loss = 0;
  float gradient_norm = 0;  ///< Before clipping.
};

/// A model's compiled training step. Tokens and targets are i32; a negative target is left out of the loss's
/// sum. With a chip, the caller sets its moment, and only a step adjusts its gains.
class Trainer {
 public:
  /// Compiles the step. Allocates nothing large: the first call that runs a program does.
  explicit Trainer(StepSettings settings);
  Trainer(Trainer&&) noexcept;
  Trainer& operator=(Trainer&&) noexcept;
  ~Trainer();

  /// From the plan: weights, optimiser state and the arena that holds gradients and activations.
  int64_t memory_bytes() const;
  /// The arithmetic of one step's matrix products, with masked attention and recomputation left out.
  double flops_per_step() const;

  /// Updates `state` in place from a [batch, context] batch. `step` counts from 1.
  StepResult step(const TrainingState& state, const HostTensor& tokens, const HostTensor& targets,
                  int64_t step, double learning_rate);

  /// The loss alone, on the same workers and memory. Compiles on first use.
  Scorer& scorer();

  /// The gradient of the mean loss of a [micro_batch, context] batch, by weight name. Compiles on first use.
  NamedTensors gradients(const NamedTensors& weights, const HostTensor& tokens, const HostTensor& targets);

  /// Describes the step's program. Given a state, it also measures a few steps on it, with random tokens and
  /// a learning rate of 0.
  Profile profile(const TrainingState* measure_on);

 private:
  struct Programs;
  std::unique_ptr<Programs> programs_;
};

/// The machine's arithmetic rate for products of this type, in FLOP/s over all workers. Takes about 30 ms.
double measure_peak_flops(const Machine& machine, DType precision);

}  // namespace vitrail
