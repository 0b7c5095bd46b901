#pragma once

#include <memory>
#include <span>

#include "driver/target.h"
#include "models/gpt_config.h"
#include "support/host_tensor.h"

namespace vitrail {

/// A model's forward pass, compiled once for every length up to its context.
class Predictor {
 public:
  Predictor(const GptConfig& model, const Target& target);
  Predictor(Predictor&&) noexcept;
  Predictor& operator=(Predictor&&) noexcept;
  ~Predictor();

  /// The fp32 logits, [vocab], of the token that follows `tokens`, of which there are 1 to `context`.
  HostTensor next_logits(const NamedTensors& weights, std::span<const std::int32_t> tokens);

 private:
  struct Compiled;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace vitrail
