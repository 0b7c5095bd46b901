#include "train/limits.h"

#include "machine/machine.h"
#include "support/error.h"
#include "support/units.h"

namespace vitrail {
namespace {

constexpr double most_operations = 1e18;

double weight_bytes(const GptConfig& model) {
  return static_cast<double>(parameter_count(model)) * size_of(DType::f32);
}

/// Weights, two moments, and the gradients, which clipping needs all at once.
double state_bytes(const StepSettings& step) {
  return (step.optimizer.clip > 0 ? 4 : 3) * weight_bytes(step.model);
}

double token_count(int64_t sequences, const GptConfig& model) {
  return static_cast<double>(sequences * model.context);
}

/// Any plan holds the state, the batch, and each layer's input for the backward pass.
double least_bytes(const StepSettings& step) {
  const GptConfig& model = step.model;
  const auto saved_for_a_token = static_cast<double>(model.layers * model.width * size_of(step.precision));
  return state_bytes(step) + (2 * token_count(step.batch, model) * size_of(DType::i32)) +
         (token_count(step.micro_batch, model) * saved_for_a_token);
}

/// `fixed` is the part that smaller batches would not shrink.
void check_fits(double needed, std::string_view qualifier, double fixed, int64_t batch,
                std::string_view batch_flag) {
  const auto available = static_cast<double>(available_memory_bytes());
  if (needed <= available) return;
  const bool smaller_pieces_help = batch > 1 && fixed < available;
  reject("this model needs {}{} of memory, and {} is available; {}", qualifier, format_bytes(needed),
         format_bytes(available),
         smaller_pieces_help ? fmt::format("lower {}", batch_flag) : "choose a smaller model");
}

}  // namespace

void check_arithmetic(const StepSettings& step) {
  const double operations = static_cast<double>(step.batch) * training_flops(step.model);
  if (operations > most_operations) {
    reject("one step would take {:.1e} operations, and the limit is {:.0e}; lower --batch or --context",
           operations, most_operations);
  }
}

Trainer compile_within_memory(const StepSettings& step) {
  check_fits(least_bytes(step), "at least ", state_bytes(step), step.micro_batch, "--micro-batch");
  check_arithmetic(step);
  Trainer trainer(step);
  check_fits(static_cast<double>(trainer.memory_bytes()), "", state_bytes(step), step.micro_batch,
             "--micro-batch");
  return trainer;
}

Scorer compile_scorer_within_memory(const StepSettings& step) {
  check_weights_fit(step.model);
  check_arithmetic(step);
  Scorer scorer(step, ChipUse::adjust_gains);
  check_fits(static_cast<double>(scorer.memory_bytes()), "", weight_bytes(step.model), step.micro_batch,
             "--batch");
  return scorer;
}

void check_weights_fit(const GptConfig& model) {
  const auto available = static_cast<double>(available_memory_bytes());
  if (weight_bytes(model) > available) {
    reject("this model's weights need {} of memory, and {} is available", format_bytes(weight_bytes(model)),
           format_bytes(available));
  }
}

}  // namespace vitrail
