#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace vitrail {

/// How a model is compiled.
struct Options {
  /// "fp32" computes in the model's own types. "bf16" rounds the operands of fp32 products and convolutions.
  std::string precision = "fp32";
  std::string device = "cpu";
  /// By default, one for each core that the process may use.
  std::optional<std::int64_t> threads = std::nullopt;
  /// A processor to simulate. There is none yet.
  std::optional<std::string> hardware = std::nullopt;
  /// Decides the noise of simulated hardware.
  std::int64_t seed = 0;
};

}  // namespace vitrail
