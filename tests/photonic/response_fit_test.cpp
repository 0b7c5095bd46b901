#include "photonic/calibration/response_fit.h"

#include <algorithm>
#include <random>

#include "storage/scratch.h"

namespace vitrail::photonic {
namespace {

std::vector<NumberPair> readings_of(const Response& truth, int count, unsigned seed = 0) {
  std::mt19937 random(seed);
  std::normal_distribution<double> normal;
  std::vector<NumberPair> pairs;
  for (int i = 0; i < count; ++i) {
    const double z = 4 * normal(random);
    double reading = truth.mean(z) + (std::sqrt(truth.variance(z)) * normal(random));
    if (truth.step > 0) reading = truth.step * std::round(reading / truth.step);
    pairs.push_back({z, std::clamp(reading, truth.lowest.value_or(-1e9), truth.highest.value_or(1e9))});
  }
  return pairs;
}

TEST(ResponseFit, RecoversTheResponse) {
  for (const Response& truth : std::vector<Response>{
           {.gain = 0.9, .offset = 0.3, .noise_floor = 0.01},
           // Least squares would find half of this gain,
           {.gain = 1.2, .offset = -0.2, .noise_floor = 0.04, .lowest = -2.5, .highest = 4},
           // and three times this variance.
           {.gain = 1.1, .noise_floor = 0.01, .step = 0.5},
           {.noise_floor = 0.01, .noise_growth = 0.01, .noise_power = 1},
           {.noise_floor = 0.01, .noise_growth = 0.002, .noise_power = 2, .step = 0.125, .highest = 6}}) {
    const Response fit = fit_response(readings_of(truth, 10000));
    EXPECT_NEAR(fit.gain, truth.gain, 0.005);
    EXPECT_NEAR(fit.offset, truth.offset, 0.01);
    EXPECT_EQ(fit.noise_power, truth.noise_power);
    for (const double z : {0.5, 5.0}) EXPECT_NEAR(fit.variance(z) / truth.variance(z), 1, 0.1);
    EXPECT_NEAR(fit.step, truth.step, 1e-9);
    EXPECT_EQ(fit.lowest, truth.lowest);
    EXPECT_EQ(fit.highest, truth.highest);
  }
}

TEST(ResponseFit, FindsNoEffectThatIsNotThere) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    const Response fit = fit_response(readings_of({.noise_floor = 0.25, .step = seed % 2 * 1.0}, 40, seed));
    EXPECT_EQ(fit.noise_power, 0);
    EXPECT_FALSE(fit.lowest || fit.highest);
    EXPECT_EQ(fit.step, seed % 2);
  }
  std::vector<NumberPair> exact;
  for (int i = 0; i < 40; ++i) exact.push_back({i % 10 * 1.0, i % 10 * 2.0});
  const Response fit = fit_response(exact);
  EXPECT_NEAR(fit.gain, 2, 1e-6);
  EXPECT_LT(fit.noise_floor, 1e-12);
  EXPECT_EQ(fit.step, 0);
  EXPECT_FALSE(fit.lowest || fit.highest);
}

TEST(ResponseFit, RejectsReadingsThatCannotTell) {
  EXPECT_THAT([] { fit_response(readings_of({}, 7)); }, rejects("at least 8 readings, not 7"));
  EXPECT_THAT([] { fit_response(std::vector<NumberPair>(9, {2, 3})); }, rejects("every expected value is 2"));
  EXPECT_THAT([] { fit_response(readings_of({.gain = 0}, 100)); }, rejects("do not follow"));
  EXPECT_THAT([] { fit_response(readings_of({.gain = 0, .noise_floor = 1}, 100)); },
              rejects("do not follow"));
}

}  // namespace
}  // namespace vitrail::photonic
