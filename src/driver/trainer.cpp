#include "driver/trainer.h"

#include <algorithm>
#include <random>

#include "driver/graphs.h"
#include "driver/placed_program.h"
#include "driver/profile.h"
#include "driver/scorer.h"
#include "support/error.h"

namespace vitrail {
namespace {

HostTensor scalar(DType type, double value) {
  HostTensor tensor(type, {});
  tensor.set(0, value);
  return tensor;
}

}  // namespace

struct Trainer::Programs {
  explicit Programs(StepSettings given)
      : settings(std::move(given)),
        specs(weight_specs(settings.model)),
        step(step_graph(settings), settings.target()) {
    // Gains change between steps only.
    if (micro_batches() > 1)
      accumulate.emplace(accumulation_graph(settings), settings.target(), ChipUse::hold_gains);
  }

  int64_t micro_batches() const { return settings.batch / settings.micro_batch; }

  HostTensor micro_batch(const HostTensor& batch, int64_t index) const {
    if (batch.shape() != std::vector{settings.batch, settings.model.context}) {
      reject("a batch must have {} sequences of {} tokens", settings.batch, settings.model.context);
    }
    return copy_rows(batch, index * settings.micro_batch, settings.micro_batch);
  }

  StepResult run_step(const TrainingState& state, const HostTensor& tokens, const HostTensor& targets,
                      int64_t number, double learning_rate, Timeline* timeline) {
    if (accumulate && accumulated.empty()) {
      for (const WeightSpec& spec : specs) accumulated.emplace_back(DType::f32, spec.shape);
    }
    const auto arguments_of = [&](int64_t index) {
      std::vector<HostTensor> arguments =
          model_arguments(specs, state.weights, micro_batch(tokens, index), micro_batch(targets, index));
      arguments.insert(arguments.end(), accumulated.begin(), accumulated.end());
      return arguments;
    };
    double loss = 0;
    for (int64_t index = 0; index + 1 < micro_batches(); ++index) {
      std::vector<HostTensor> arguments = arguments_of(index);
      arguments.push_back(scalar(DType::boolean, index > 0 ? 1 : 0));
      loss += accumulate->run(arguments, {.flush_denormals = true})[0].get(0);
    }
    std::vector<HostTensor> arguments = arguments_of(micro_batches() - 1);
    append_by_weight(arguments, specs, state.first_moments);
    append_by_weight(arguments, specs, state.second_moments);
    arguments.insert(arguments.end(),
                     {scalar(DType::f32, static_cast<double>(number)), scalar(DType::f32, learning_rate)});
    const std::vector<HostTensor> outputs = step.run(arguments, {true, timeline});
    return {static_cast<float>(loss + outputs[0].get(0)), static_cast<float>(outputs[1].get(0))};
  }

  StepSettings settings;
  std::vector<WeightSpec> specs;
  PlacedProgram step;
  std::optional<PlacedProgram> accumulate;
  std::optional<Scorer> scorer;
  std::optional<PlacedProgram> gradients;
  std::vector<HostTensor> accumulated;
};

Trainer::Trainer(StepSettings settings) {
  if (settings.micro_batch < 1 || settings.batch < 1 || settings.batch % settings.micro_batch != 0) {
    reject("the micro-batch {} does not divide the batch {}", settings.micro_batch, settings.batch);
  }
  programs_ = std::make_unique<Programs>(std::move(settings));
}
Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

int64_t Trainer::memory_bytes() const {
  Programs& p = *programs_;
  const int64_t copies = p.accumulate ? 4 : 3;
  return (copies * parameter_count(p.settings.model) * size_of(DType::f32)) +
         std::max(p.step.program().working_bytes(),
                  p.accumulate ? p.accumulate->program().working_bytes() : 0);
}

double Trainer::flops_per_step() const {
  return static_cast<double>(programs_->settings.batch) * training_flops(programs_->settings.model);
}

StepResult Trainer::step(const TrainingState& state, const HostTensor& tokens, const HostTensor& targets,
                         int64_t step, double learning_rate) {
  return programs_->run_step(state, tokens, targets, step, learning_rate, nullptr);
}

Scorer& Trainer::scorer() {
  Programs& p = *programs_;
  if (!p.scorer) p.scorer.emplace(p.settings, ChipUse::hold_gains);
  return *p.scorer;
}

NamedTensors Trainer::gradients(const NamedTensors& weights, const HostTensor& tokens,
                                const HostTensor& targets) {
  Programs& p = *programs_;
  if (!p.gradients) p.gradients.emplace(gradient_graph(p.settings), p.settings.target(), ChipUse::hold_gains);
  const std::vector<HostTensor> outputs =
      p.gradients->run(model_arguments(p.specs, weights, tokens, targets), {.flush_denormals = true});
  NamedTensors named;
  for (std::size_t i = 0; i < outputs.size(); ++i) named.emplace(p.specs[i].name, outputs[i]);
  return named;
}

Profile Trainer::profile(const TrainingState* measure_on) {
  Programs& p = *programs_;
  const Machine& machine = p.settings.compile.machine;
  if (measure_on == nullptr) return profile_of(p.step.program(), machine, {}, {});
  const HostTensor tokens(DType::i32, {p.settings.batch, p.settings.model.context});
  std::minstd_rand random;
  for (std::int32_t& token : tokens.elements<std::int32_t>())
    token = static_cast<std::int32_t>(random() % p.settings.model.vocab);
  return profile_of(p.step.program(), machine, {},
                    [&](Timeline& timeline) { p.run_step(*measure_on, tokens, tokens, 1, 0, &timeline); });
}

}  // namespace vitrail
