// Vitrail's side of the protocol that bench/training/contestant.py describes.

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <random>

#include "driver/shared_chip.h"
#include "driver/trainer.h"
#include "photonic/file/hardware_file.h"
#include "support/error.h"
#include "support/stopwatch.h"
#include "train/training_state.h"

namespace vitrail {
namespace {

using nlohmann::json;

constexpr double learning_rate = 1e-4;

void answer(const json& fields) { std::cout << fields << '\n' << std::flush; }

bool await_request() {
  std::string request;
  return static_cast<bool>(std::getline(std::cin, request));
}

/// A contestant's name may end in "@" and a preset or a hardware file.
std::shared_ptr<SharedChip> chip_for(std::string_view contestant) {
  const std::size_t at = contestant.find('@');
  if (at == std::string_view::npos) return nullptr;
  return std::make_shared<SharedChip>(photonic::load_hardware(std::string(contestant.substr(at + 1))), 0);
}

StepSettings settings_for(std::string_view contestant, const json& race_case) {
  const json& shape = race_case.at("shape");
  return {.model = {.layers = shape.at("layers"),
                    .width = shape.at("width"),
                    .heads = shape.at("heads"),
                    .context = shape.at("context"),
                    .vocab = shape.at("vocab")},
          .batch = shape.at("batch"),
          .micro_batch = shape.at("batch"),
          .precision = race_case.at("precision") == "bf16" ? DType::bf16 : DType::f32,
          .compile = {.machine = host_machine({.threads = race_case.at("threads")}),
                      .tiling = contestant != "no-tiling",
                      .fusion = contestant != "no-fusion",
                      .schedule = contestant != "no-schedule"},
          .chip = chip_for(contestant)};
}

/// The best of several tries, since anything else that runs can only lower it.
double peak_flops(const StepSettings& settings) {
  double best = 0;
  for (int i = 0; i < 10; ++i)
    best = std::max(best, measure_peak_flops(settings.compile.machine, settings.precision));
  return best;
}

HostTensor random_tokens(const StepSettings& settings, std::mt19937& random) {
  HostTensor tokens(DType::i32, {settings.batch, settings.model.context});
  std::uniform_int_distribution<std::int32_t> ids(0, static_cast<std::int32_t>(settings.model.vocab - 1));
  for (std::int32_t& token : tokens.elements<std::int32_t>()) token = ids(random);
  return tokens;
}

void serve(const StepSettings& settings) {
  answer(json::object());
  if (!await_request()) return;

  const Stopwatch compiling;
  Trainer trainer(settings);
  const double compile_s = compiling.seconds();
  const TrainingState state = initial_state(initial_weights(settings.model, 0));
  answer({{"compile_s", compile_s},
          {"machine", settings.compile.machine.name},
          {"flops_per_step", trainer.flops_per_step()},
          {"peak_flops", peak_flops(settings)}});

  std::mt19937 random(1);
  for (int64_t step = 1; await_request(); ++step) {
    const HostTensor tokens = random_tokens(settings, random);
    const HostTensor targets = random_tokens(settings, random);
    const Stopwatch stepping;
    if (settings.chip) settings.chip->begin(step);
    const StepResult result = trainer.step(state, tokens, targets, step, learning_rate);
    answer({{"step_s", stepping.seconds()}, {"loss", result.loss}});
  }
}

}  // namespace
}  // namespace vitrail

int main(int argc, char** argv) try {
  if (argc != 3) vitrail::reject("this program is started by `make bench`");
  vitrail::serve(vitrail::settings_for(argv[1], nlohmann::json::parse(argv[2])));
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
