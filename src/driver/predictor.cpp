#include "driver/predictor.h"

#include <algorithm>

#include "driver/graphs.h"
#include "driver/placed_program.h"
#include "support/error.h"

namespace vitrail {

struct Predictor::Compiled {
  Compiled(const GptConfig& model, const Target& target)
      : context(model.context), specs(weight_specs(model)), program(prediction_graph(model), target) {}

  int64_t context;
  std::vector<WeightSpec> specs;
  PlacedProgram program;
};

Predictor::Predictor(const GptConfig& model, const Target& target)
    : compiled_(std::make_unique<Compiled>(model, target)) {}
Predictor::Predictor(Predictor&&) noexcept = default;
Predictor& Predictor::operator=(Predictor&&) noexcept = default;
Predictor::~Predictor() = default;

HostTensor Predictor::next_logits(const NamedTensors& weights, std::span<const std::int32_t> tokens) {
  if (tokens.empty() || std::ssize(tokens) > compiled_->context) {
    reject("the model takes 1 to {} tokens, and was given {}", compiled_->context, tokens.size());
  }
  std::vector<HostTensor> arguments;
  append_by_weight(arguments, compiled_->specs, weights);
  std::ranges::copy(
      tokens,
      arguments.emplace_back(DType::i32, std::vector{std::ssize(tokens)}).elements<std::int32_t>().begin());
  return compiled_->program.run(arguments)[0];
}

}  // namespace vitrail
