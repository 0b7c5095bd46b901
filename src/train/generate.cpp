#include "train/generate.h"

#include <algorithm>
#include <cmath>

#include "data/byte_tokenizer.h"
#include "driver/predictor.h"
#include "support/error.h"
#include "support/random_stream.h"
#include "support/stopwatch.h"
#include "train/resolve.h"
#include "train/sampling.h"

namespace vitrail {
namespace {

std::vector<std::int32_t> encode_prompt(const std::string& prompt, int64_t vocab) {
  if (prompt.empty()) reject("--prompt is required, and must not be empty");
  std::vector<std::int32_t> tokens = encode_bytes(prompt);
  if (const std::int32_t largest = std::ranges::max(tokens); largest >= vocab) {
    reject("the prompt has the byte {}, which is outside the model's vocabulary of {}", largest, vocab);
  }
  return tokens;
}

}  // namespace

GenerateResult generate(const GenerateOptions& options, const GenerateCallbacks& callbacks) {
  check_options(options);
  const ModelFolder model(options.model);
  const GptConfig& shape = model.shape();
  std::vector<std::int32_t> tokens = encode_prompt(options.prompt, shape.vocab);
  const NamedTensors weights = model.read_weights();
  const Target target = resolve_target(options.compute, options.seed);
  if (target.chip) model.load_gains(*target.chip);
  Predictor predictor(shape, target);

  GenerateResult result;
  ByteDecoder decoder;
  const auto emit = [&](const std::string& piece) {
    result.text += piece;
    if (!piece.empty()) callbacks.on_text(piece);
  };
  for (const std::int32_t token : tokens) emit(decoder.push(token));
  emit(decoder.flush());
  const std::size_t prompt_size = result.text.size();

  const RandomStream draws(options.seed, "sampling");
  const Stopwatch clock;
  for (int64_t index = 0; index < options.tokens && !callbacks.should_stop(); ++index) {
    const auto window = std::span(tokens).last(std::min(std::ssize(tokens), shape.context));
    const HostTensor all_logits = predictor.next_logits(weights, window);
    const auto logits = all_logits.elements<float>().first(std::min(shape.vocab, byte_vocab));
    if (!std::ranges::all_of(logits, [](float logit) { return std::isfinite(logit); })) {
      reject("the model in {} gives logits that are not finite", model.path().string());
    }
    tokens.push_back(sample_token(logits, {options.temperature, options.top_p}, draws.uniform(index)));
    result.token_ids.push_back(tokens.back());
    emit(decoder.push(tokens.back()));
  }
  emit(decoder.flush());
  result.completion = result.text.substr(prompt_size);
  if (!result.token_ids.empty())
    result.tokens_per_s = static_cast<double>(result.token_ids.size()) / clock.seconds();
  return result;
}

}  // namespace vitrail
