#pragma once

#include "graph/tensor.h"
#include "ops/adamw_settings.h"

namespace vitrail {

/// One parameter. The weight and its moments are inputs of the graph.
struct AdamWParameter {
  Tensor weight;
  Tensor first_moment;
  Tensor second_moment;
  Tensor gradient;
};

/// Clips the gradients to a global norm and adds the updates of one AdamW step, as PyTorch defines both.
/// `step`, which counts from 1, and `learning_rate` are f32 scalars. Returns the norm before clipping.
Tensor add_adamw_step(std::span<const AdamWParameter> parameters, const Tensor& step,
                      const Tensor& learning_rate, const AdamWSettings& settings);

}  // namespace vitrail
