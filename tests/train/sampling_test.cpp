#include "train/sampling.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>

namespace vitrail {
namespace {

using testing::ElementsAre;

/// Of 1000 evenly spaced draws from the probabilities 0.1, 0.4, 0.2 and 0.3.
std::array<int, 4> counts(const Sampling& sampling) {
  const std::array logits{std::log(1.F), std::log(4.F), std::log(2.F), std::log(3.F)};
  std::array<int, 4> found{};
  for (int draw = 0; draw < 1000; ++draw) ++found.at(sample_token(logits, sampling, (draw + 0.5) / 1000));
  return found;
}

TEST(Sampling, FollowsTheSoftmax) { EXPECT_THAT(counts({}), ElementsAre(100, 400, 200, 300)); }

TEST(Sampling, HalvingTheTemperatureSquaresTheOdds) {
  EXPECT_THAT(counts({.temperature = 0.5}), ElementsAre(33, 533, 134, 300));
}

TEST(Sampling, TopPKeepsTheFewestTokensThatReachIt) {
  EXPECT_THAT(counts({.top_p = 0.5}), ElementsAre(0, 571, 0, 429));
  EXPECT_THAT(counts({.top_p = 0}), ElementsAre(0, 1000, 0, 0));
}

TEST(Sampling, ZeroAndTinyTemperaturesAreGreedy) {
  EXPECT_THAT(counts({.temperature = 0}), ElementsAre(0, 1000, 0, 0));
  EXPECT_THAT(counts({.temperature = 1e-320}), ElementsAre(0, 1000, 0, 0));
  EXPECT_EQ(sample_token(std::array{1.F, 2.F, 2.F}, {.temperature = 0}, 0.9), 1);
}

}  // namespace
}  // namespace vitrail
