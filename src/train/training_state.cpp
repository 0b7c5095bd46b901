#include "train/training_state.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "support/random_stream.h"

namespace vitrail {
namespace {

/// The normal distribution's inverse CDF, interpolated between quantiles, so that a sample costs no
/// logarithm.
class NormalQuantiles {
 public:
  NormalQuantiles() {
    const double density_at_zero = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    double x = 0;
    for (int knot = intervals / 2; knot <= intervals; ++knot) {
      const double probability = (knot + 0.5) / (intervals + 1);
      for (int newton_step = 0; newton_step < 6; ++newton_step) {
        const double below = 0.5 * std::erfc(-x / std::numbers::sqrt2);
        x += (probability - below) / (density_at_zero * std::exp(-0.5 * x * x));
      }
      knots_[knot] = static_cast<float>(x);
      knots_[intervals - knot] = static_cast<float>(-x);
    }
  }

  /// The high bits choose an interval, and the low ones a place in it.
  float sample(std::uint64_t bits) const {
    const std::uint64_t interval = bits >> (64U - interval_bits);
    const float place = static_cast<float>(static_cast<int>(bits & 0xffffffU)) * 0x1p-24F;
    const float rise = place * (knots_[interval + 1] - knots_[interval]);
    return knots_[interval] + rise;
  }

 private:
  static constexpr unsigned interval_bits = 12;
  static constexpr int intervals = 1U << interval_bits;
  std::array<float, intervals + 1> knots_{};
};

bool is_finite(const HostTensor& tensor) {
  // With no early exit and no floating point, the loop vectorises.
  constexpr std::uint32_t exponent = 0x7f800000U;
  std::uint32_t found = 0;
  for (const float value : tensor.elements<float>()) {
    found |= static_cast<std::uint32_t>((std::bit_cast<std::uint32_t>(value) & exponent) == exponent);
  }
  return found == 0;
}

}  // namespace

NamedTensors initial_weights(const GptConfig& model, int64_t seed) {
  const NormalQuantiles normal;
  NamedTensors weights;
  for (const WeightSpec& spec : weight_specs(model)) {
    const RandomStream noise(seed, spec.name);
    const HostTensor tensor(DType::f32, spec.shape);
    std::uint64_t position = 0;
    for (float& element : tensor.elements<float>()) {
      element = spec.mean + (spec.deviation * normal.sample(noise.bits(position++)));
    }
    weights.emplace(spec.name, tensor);
  }
  return weights;
}

TrainingState initial_state(NamedTensors weights) {
  TrainingState state{.weights = std::move(weights)};
  for (const auto& [name, weight] : state.weights) {
    state.first_moments.emplace(name, HostTensor(DType::f32, weight.shape()));
    state.second_moments.emplace(name, HostTensor(DType::f32, weight.shape()));
  }
  return state;
}

bool is_finite(const TrainingState& state) {
  return std::ranges::all_of(std::array{&state.weights, &state.first_moments, &state.second_moments},
                             [](const NamedTensors* tensors) {
                               return std::ranges::all_of(
                                   *tensors, [](const auto& named) { return is_finite(named.second); });
                             });
}

}  // namespace vitrail
