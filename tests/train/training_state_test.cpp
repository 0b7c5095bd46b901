#include "train/training_state.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "support/digest.h"

namespace vitrail {
namespace {

TEST(InitialWeights, AreNormalWithTheAskedMeanAndDeviation) {
  const GptConfig model{.layers = 1, .width = 256};
  const NamedTensors weights = initial_weights(model, 0);
  for (const WeightSpec& spec : weight_specs(model)) {
    const auto elements = weights.at(spec.name).elements<float>();
    if (spec.deviation == 0) {
      for (const float element : elements) ASSERT_EQ(element, spec.mean) << spec.name;
      continue;
    }
    const auto count = static_cast<double>(elements.size());
    const auto moment = [&](int order) {
      double sum = 0;
      for (const float element : elements) sum += std::pow((element - spec.mean) / spec.deviation, order);
      return sum / count;
    };
    // Four standard errors of each moment.
    EXPECT_NEAR(moment(1), 0, 4 * std::sqrt(1 / count)) << spec.name;
    EXPECT_NEAR(moment(2), 1, 4 * std::sqrt(2 / count)) << spec.name;
    EXPECT_NEAR(moment(4), 3, 4 * std::sqrt(96 / count)) << spec.name;
  }
}

TEST(InitialWeights, DependOnTheSeedAndTheName) {
  const auto digest = [](const GptConfig& model, int64_t seed, const char* name) {
    return Digest::of(initial_weights(model, seed).at(name).bytes());
  };
  const char* first = "transformer.h.0.mlp.c_fc.weight";
  EXPECT_EQ(digest({.layers = 2}, 5, first), digest({.layers = 1}, 5, first));
  EXPECT_NE(digest({.layers = 2}, 5, first), digest({.layers = 2}, 6, first));
  EXPECT_NE(digest({.layers = 2}, 5, first), digest({.layers = 2}, 5, "transformer.h.1.mlp.c_fc.weight"));
}

TEST(TrainingState, OneBadElementAnywhereIsFound) {
  using Limits = std::numeric_limits<float>;
  const TrainingState state = initial_state(initial_weights({.layers = 1, .width = 7, .heads = 1}, 0));
  for (const NamedTensors* tensors : {&state.weights, &state.first_moments, &state.second_moments}) {
    float& element = tensors->rbegin()->second.elements<float>().back();
    for (const float bad : {Limits::quiet_NaN(), -Limits::infinity()}) {
      element = bad;
      EXPECT_FALSE(is_finite(state));
    }
    element = Limits::max();
    EXPECT_TRUE(is_finite(state));
  }
}

}  // namespace
}  // namespace vitrail
