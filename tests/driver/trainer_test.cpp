#include "driver/trainer.h"

#include <gtest/gtest.h>

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "driver/graphs.h"
#include "driver/predictor.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

const GptConfig odd_model{.layers = 2, .width = 30, .heads = 3, .context = 67, .vocab = 23};

TrainingState random_state(const GptConfig& model) {
  Random random(1);
  TrainingState state;
  for (const WeightSpec& spec : weight_specs(model)) {
    state.weights[spec.name] = random_tensor(random, DType::f32, spec.shape, 0.3);
    state.first_moments[spec.name] = random_tensor(random, DType::f32, spec.shape, 0.01);
    state.second_moments[spec.name] = HostTensor(DType::f32, spec.shape);
    std::ranges::fill(state.second_moments[spec.name].elements<float>(), 1e-4F);
  }
  return state;
}

HostTensor random_tokens(Random& random, const GptConfig& model, std::vector<int64_t> shape) {
  HostTensor tokens(DType::i32, std::move(shape));
  for (std::int32_t& token : tokens.elements<std::int32_t>())
    token = static_cast<std::int32_t>(random() % model.vocab);
  return tokens;
}

TEST(Trainer, TheWholeStepAgreesWithTheInterpreterWithEachPassOff) {
  Random random(2);
  const StepSettings settings{.model = odd_model, .batch = 2, .micro_batch = 2};
  const TrainingState state = random_state(odd_model);
  const std::vector<WeightSpec> specs = weight_specs(odd_model);
  std::vector<HostTensor> arguments;
  append_by_weight(arguments, specs, state.weights);
  for (int count = 0; count < 2; ++count)
    arguments.push_back(random_tokens(random, odd_model, {2, odd_model.context}));
  append_by_weight(arguments, specs, state.first_moments);
  append_by_weight(arguments, specs, state.second_moments);
  for (const double value : {7.0, 0.1})
    arguments.emplace_back(DType::f32, std::vector<int64_t>()).set(0, value);

  std::vector<CompileOptions> choices(5, uncached({.threads = 3}));
  choices[1].tiling = choices[2].fusion = choices[3].schedule = false;
  choices[4] = with_tiny_caches(choices[4]);
  for (const CompileOptions& options : choices) expect_agreement(step_graph(settings), arguments, options);
}

std::vector<float> losses(const StepSettings& settings) {
  Random random(3);
  Trainer trainer(settings);
  const TrainingState state = random_state(settings.model);
  std::vector<float> found;
  for (int step = 1; step <= 8; ++step) {
    const HostTensor tokens = random_tokens(random, settings.model, {settings.batch, settings.model.context});
    found.push_back(trainer.step(state, tokens, tokens, step, 0.01).loss);
  }
  return found;
}

TEST(Trainer, RepeatsBitForBitWhoeverRunsEachTask) {
  const StepSettings settings{.model = odd_model,
                              .batch = 6,
                              .micro_batch = 6,
                              .precision = DType::bf16,
                              .compile = uncached({.threads = 5})};
  EXPECT_EQ(losses(settings), losses(settings));
}

TEST(Trainer, AccumulationGivesTheWholeBatchsSteps) {
  const std::vector<float> whole =
      losses({.model = odd_model, .batch = 6, .micro_batch = 6, .compile = uncached()});
  const std::vector<float> parts =
      losses({.model = odd_model, .batch = 6, .micro_batch = 2, .compile = uncached()});
  for (std::size_t step = 0; step < whole.size(); ++step) EXPECT_NEAR(parts[step], whole[step], 2e-5);
  EXPECT_LT(whole.back(), whole.front());
}

TEST(Trainer, KeepsAboutTenActivationsForEachLayer) {
  const auto arena = [](int64_t layers) {
    const StepSettings settings{.model = {layers, 128, 4, 256, 65}, .batch = 16, .micro_batch = 16};
    return make_timetable(draft_plan(step_graph(settings), uncached({.threads = 2})).plan, {}).arena_bytes;
  };
  constexpr int64_t activation = int64_t{16} * 256 * 128 * 4;
  EXPECT_LT(arena(12) - arena(4), 8 * 11 * activation);
}

TEST(Predictor, AgreesWithTheInterpreterAtEveryKindOfLength) {
  Random random(4);
  const NamedTensors weights = random_state(odd_model).weights;
  Predictor predictor(odd_model, {.compile = uncached()});
  for (const int64_t length : {1, 2, 17, 64, 67}) {
    std::vector<HostTensor> arguments;
    append_by_weight(arguments, weight_specs(odd_model), weights);
    const HostTensor tokens = arguments.emplace_back(random_tokens(random, odd_model, {length}));
    expect_close(predictor.next_logits(weights, tokens.elements<std::int32_t>()),
                 interpret(prediction_graph(odd_model), arguments)[0], 1e-5);
  }
}

}  // namespace
}  // namespace vitrail::testing
