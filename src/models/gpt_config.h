#pragma once

#include <string>
#include <vector>

#include "support/arithmetic.h"

namespace vitrail {

/// GPT-2: learned positions, pre-norm blocks with biases, tanh GELU, norm epsilon 1e-5, tied embeddings.
struct GptConfig {
  int64_t layers = 4;
  int64_t width = 128;
  int64_t heads = 4;
  int64_t context = 64;
  int64_t vocab = 256;

  bool operator==(const GptConfig&) const = default;
};

/// A weight starts as normal noise of this mean and deviation.
struct WeightSpec {
  std::string name;
  std::vector<int64_t> shape;
  float mean = 0;
  float deviation = 0;
};

/// The model's fp32 weights, with the names and shapes of Hugging Face's GPT2LMHeadModel
/// ("transformer.h.0.attn.c_attn.weight" is [width, 3 * width]). The tied head has no entry.
std::vector<WeightSpec> weight_specs(const GptConfig& config);

int64_t parameter_count(const GptConfig& config);

/// The arithmetic of the forward and backward matrix products for one sequence, without masked attention.
double training_flops(const GptConfig& config);

}  // namespace vitrail
