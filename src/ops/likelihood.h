#pragma once

#include "graph/tensor.h"

namespace vitrail {

enum class LossReduction : std::uint8_t { none, mean, sum };

struct LikelihoodSettings {
  LossReduction reduction = LossReduction::mean;  ///< The mean divides by the total weight.
  std::optional<int64_t> ignored;                 ///< A target whose weight is zero.
};

struct Loss {
  Tensor loss;
  Tensor total_weight;
};

/// `log_probabilities` is [batch, classes, positions...] or [classes], and `targets` lacks the classes.
/// `weights` is [classes] or absent. A target that is neither a class nor ignored fails the run.
Loss negative_log_likelihood(const Tensor& log_probabilities, const Tensor& targets, const Tensor& weights,
                             const LikelihoodSettings& settings = {});

}  // namespace vitrail
