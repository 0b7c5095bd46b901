#include "models/gpt.h"

#include "ops/attention.h"
#include "ops/cross_entropy.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/normalization.h"
#include "support/error.h"

namespace vitrail {
namespace {

constexpr double norm_epsilon = 1e-5;
constexpr const char* token_table = "transformer.wte.weight";

/// Applies the layers that have weights, by name.
class Layers {
 public:
  explicit Layers(const GptWeights& weights) : weights_(weights) {}

  Tensor dense(const std::string& name, const Tensor& x) const {
    x.graph().set_label(name);
    return linear(x, part(name, "weight"), part(name, "bias"));
  }

  Tensor norm(const std::string& name, const Tensor& x) const {
    x.graph().set_label(name);
    return layer_norm(x, part(name, "weight"), part(name, "bias"), norm_epsilon);
  }

 private:
  const Tensor& part(const std::string& name, const char* kind) const {
    return weights_.at(fmt::format("transformer.{}.{}", name, kind));
  }

  const GptWeights& weights_;
};

Tensor embed(const GptWeights& weights, const Tensor& tokens) {
  Graph& graph = tokens.graph();
  graph.set_label("embedding");
  const Shape rows{product(tokens.shape())};
  const Tensor positions =
      compute(graph, rows, [&](const Axes& i) { return Scalar::index(i[0] % tokens.size(1)); });
  return gather_rows(weights.at(token_table), reshape(tokens, rows)) +
         gather_rows(weights.at("transformer.wpe.weight"), positions);
}

Tensor self_attention(const GptConfig& config, const Tensor& projected, const Shape& sequences) {
  const auto part = [&](int64_t which) {
    return reshape(slice(projected, 1, which * config.width, config.width),
                   join(sequences, {config.heads, config.width / config.heads}));
  };
  const Tensors parts{part(0), part(1), part(2)};
  return reshape(attention(parts[0], parts[1], parts[2], {.causal = true}),
                 {projected.size(0), config.width});
}

}  // namespace

Tensor gpt_features(const GptConfig& config, const GptWeights& weights, const Tensor& tokens) {
  if (config.width % config.heads != 0)
    reject("{} heads do not divide the width {}", config.heads, config.width);
  const Layers layers(weights);
  Tensor x = embed(weights, tokens);
  for (int64_t layer = 0; layer < config.layers; ++layer) {
    const std::string block = fmt::format("h.{}.", layer);
    const Tensor projected = layers.dense(block + "attn.c_attn", layers.norm(block + "ln_1", x));
    x.graph().set_label(block + "attn");
    x = x + layers.dense(block + "attn.c_proj", self_attention(config, projected, tokens.shape()));
    const Tensor hidden = gelu(layers.dense(block + "mlp.c_fc", layers.norm(block + "ln_2", x)));
    x = x + layers.dense(block + "mlp.c_proj", hidden);
  }
  return layers.norm("ln_f", x);
}

Tensor gpt_loss(const GptConfig& config, const GptWeights& weights, const Tensor& tokens,
                const Tensor& targets, double scale) {
  const Tensor features = gpt_features(config, weights, tokens);
  tokens.graph().set_label("head");
  return linear_cross_entropy(features, weights.at(token_table), reshape(targets, {features.size(0)}),
                              {.scale = scale});
}

Tensor gpt_next_logits(const GptConfig& config, const GptWeights& weights, const Tensor& tokens) {
  const Tensor features =
      reshape(gpt_features(config, weights, tokens), join(tokens.shape(), {config.width}));
  tokens.graph().set_label("head");
  const Tensor last = reshape(slice(features, 1, tokens.size(1) - 1, 1), {tokens.size(0), config.width});
  return matmul(last, weights.at(token_table), {.transpose_right = true});
}

}  // namespace vitrail
