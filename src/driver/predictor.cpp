#include "driver/predictor.h"

#include <algorithm>

#include "compiler/program.h"
#include "driver/graphs.h"
#include "support/error.h"

namespace vitrail {

struct Predictor::Compiled {
  Compiled(const GptConfig& model, DType precision, const CompileOptions& options)
      : context(model.context),
        specs(weight_specs(model)),
        program(prediction_graph(model, precision), options) {}

  int64_t context;
  std::vector<WeightSpec> specs;
  Program program;
};

Predictor::Predictor(const GptConfig& model, DType precision, const CompileOptions& options)
    : compiled_(std::make_unique<Compiled>(model, precision, options)) {}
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
