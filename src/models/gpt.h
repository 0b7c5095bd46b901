#pragma once

#include <map>

#include "graph/tensor.h"
#include "models/gpt_config.h"

namespace vitrail {

/// The graph's tensor for each name of `weight_specs`.
using GptWeights = std::map<std::string, Tensor>;

/// The normalised output of the last layer, [batch * length, width], for i32 `tokens` [batch, length].
Tensor gpt_features(const GptConfig& config, const GptWeights& weights, const Tensor& tokens);

/// `scale` times the summed loss of predicting `targets`, which has the shape of `tokens`.
Tensor gpt_loss(const GptConfig& config, const GptWeights& weights, const Tensor& tokens,
                const Tensor& targets, double scale);

/// The logits, [batch, vocab], of the token that follows each sequence.
Tensor gpt_next_logits(const GptConfig& config, const GptWeights& weights, const Tensor& tokens);

}  // namespace vitrail
