#include "models/gpt_config.h"

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <numeric>

namespace vitrail {

std::vector<WeightSpec> weight_specs(const GptConfig& config) {
  constexpr float deviation = 0.02F;
  // Each layer adds twice to the residual stream; this keeps the stream's variance independent of depth.
  const float residual_deviation = deviation / std::sqrt(2 * static_cast<float>(config.layers));
  const int64_t width = config.width;

  std::vector<WeightSpec> specs{{"transformer.wte.weight", {config.vocab, width}, 0, deviation},
                                {"transformer.wpe.weight", {config.context, width}, 0, deviation}};
  const auto add_norm = [&](const std::string& name) {
    specs.push_back({name + ".weight", {width}, 1, 0});
    specs.push_back({name + ".bias", {width}, 0, 0});
  };
  const auto add_linear = [&](const std::string& name, int64_t inputs, int64_t outputs, float spread) {
    specs.push_back({name + ".weight", {inputs, outputs}, 0, spread});
    specs.push_back({name + ".bias", {outputs}, 0, 0});
  };
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const std::string block = fmt::format("transformer.h.{}.", layer);
    add_norm(block + "ln_1");
    add_linear(block + "attn.c_attn", width, 3 * width, deviation);
    add_linear(block + "attn.c_proj", width, width, residual_deviation);
    add_norm(block + "ln_2");
    add_linear(block + "mlp.c_fc", width, 4 * width, deviation);
    add_linear(block + "mlp.c_proj", 4 * width, width, residual_deviation);
  }
  add_norm("transformer.ln_f");
  return specs;
}

int64_t parameter_count(const GptConfig& config) {
  int64_t count = 0;
  for (const WeightSpec& spec : weight_specs(config)) {
    count += std::accumulate(spec.shape.begin(), spec.shape.end(), int64_t{1}, std::multiplies());
  }
  return count;
}

double training_flops(const GptConfig& config) {
  const auto context = static_cast<double>(config.context);
  const auto width = static_cast<double>(config.width);
  // Multiplications for each token: four layers of weights, then scores and values over half the context.
  const double layer = (12 * width * width) + ((context + 1) * width);
  return 6 * context *
         ((static_cast<double>(config.layers) * layer) + (static_cast<double>(config.vocab) * width));
}

}  // namespace vitrail
