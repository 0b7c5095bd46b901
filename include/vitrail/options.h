#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace vitrail {

/// How a model is compiled.
struct Options {
  /// "fp32" computes in the model's own types. "bf16" rounds the operands of fp32 products and convolutions.
  std::string precision = "fp32";
  std::string device = "cpu";
  /// By default, one for each core that the process may use.
  std::optional<std::int64_t> threads = std::nullopt;
  /// Photonic hardware to run the matrix products on: a preset's name or a file's path. "none" and "host"
  /// mean digital.
  std::optional<std::string> hardware = std::nullopt;
  /// Decides the hardware's noise. Each call has fresh noise, and the sequence of calls repeats from the
  /// seed.
  std::int64_t seed = 0;
  /// Overrides of the hardware's keys, such as "core.adc_bits=8".
  std::vector<std::string> set = {};
};

}  // namespace vitrail
