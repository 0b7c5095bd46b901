#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "ops/matmul.h"
#include "photonic/file/hardware_file.h"
#include "testing/on_chip.h"

namespace vitrail::testing {
namespace {

using photonic::Applied;
using photonic::Hardware;

Graph product_graph(ProductRole role = ProductRole::forward) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {48, 256}});
  add_output(matmul(x, add_input(graph, "w", {DType::f32, {256, 64}}), {.role = role}));
  return graph;
}

/// Each 64th input of the first `reach` in a row is `outlier` times the others' size.
std::vector<HostTensor> operands(double outlier = 1, int64_t reach = 256) {
  Random random;
  std::vector<HostTensor> both = random_arguments(random, product_graph());
  for (int64_t i = 0; i < both[0].size(); i += 64)
    both[0].set(i, both[0].get(i) * (i % 256 < reach ? outlier : 1));
  return both;
}

photonic::Health health_of(const Hardware& hardware, const std::vector<HostTensor>& given = operands()) {
  OnChip chip(product_graph(), hardware, uncached(), true);
  chip.run(given);
  return chip.health.at(0);
}

/// In decibels.
double benefit(const Hardware& bare, const photonic::Recipe& recipe,
               const std::vector<HostTensor>& given = operands()) {
  Hardware helped = bare;
  helped.recipe = recipe;
  return health_of(helped, given).snr_db() - health_of(bare, given).snr_db();
}

TEST(Recipe, TheReportHasTheErrorAndTheClippingOfTheResult) {
  const Hardware hardware = ideal_core(256, 8, 10, 32);
  const std::vector<HostTensor> given = operands();
  const ExactTensor digital = interpret(product_graph(), given)[0];
  const HostTensor analog = OnChip(product_graph(), hardware).run(given)[0];
  double signal = 0;
  double error = 0;
  for (int64_t i = 0; i < analog.size(); ++i) {
    signal += std::pow(digital.get(i), 2);
    error += std::pow(analog.get(i) - digital.get(i), 2);
  }
  const photonic::Health health = health_of(hardware);
  EXPECT_NEAR(health.snr_db(), 10 * std::log10(signal / error), 1e-3);
  // Sums of 256 uniform products have the deviation 16/3, and the range ends at 8.
  EXPECT_NEAR(health.clipping_rate, std::erfc(1.5 / std::sqrt(2)), 0.025);
}

TEST(Recipe, BlockScalesConfineAnOutlier) {
  EXPECT_LT(benefit(ideal_core(32, 6, 16, 1), {.scaling = photonic::Scaling::vector}, operands(30, 1)), -6);
}

TEST(Recipe, RotationSpreadsOutliersAndKeepsTheProduct) {
  Hardware bare = ideal_core(64, 5, 16, 1);
  bare.core.weight_bits = 12;
  EXPECT_GT(benefit(bare, {.hadamard = Applied::all}, operands(20)), 6);
  EXPECT_EQ(benefit(bare, {.hadamard = Applied::gradients}, operands(20)), 0);
  EXPECT_GT(health_of({.core = {.block = 64}, .recipe = {.hadamard = Applied::all}}).snr_db(), 85);
}

TEST(Recipe, FourReadsHalveTheNoise) {
  Hardware bare = ideal_core(128, 12, 10, 4);
  bare.noise.readout_lsb = 4;
  EXPECT_NEAR(benefit(bare, {.reads = 4}), 6.02, 0.6);
}

TEST(Recipe, ASecondSliceDividesTheRoundingByTheNumberOfSteps) {
  EXPECT_NEAR(benefit(ideal_core(128, 4, 20, 1), {.input_slices = 2, .weight_slices = 2}),
              20 * std::log10(14), 0.6);
}

TEST(Recipe, StochasticRoundingOfGradientsHasNoBias) {
  Hardware hardware = ideal_core(128, 3, 20, 1);
  hardware.core.weight_bits = 14;
  hardware.recipe.stochastic_rounding = Applied::gradients;
  const std::vector<HostTensor> given = operands();
  const ExactTensor digital = interpret(product_graph(), given)[0];
  const auto error_of_mean = [&](ProductRole role, int64_t steps) {
    OnChip chip(product_graph(role), hardware);
    std::vector<double> errors(digital.elements.size());
    for (int64_t step = 0; step < steps; ++step) {
      const HostTensor result = chip.run(given, {step})[0];
      for (int64_t i = 0; i < result.size(); ++i)
        errors[i] += (result.get(i) - digital.get(i)) / static_cast<double>(steps);
    }
    return std::sqrt(std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0));
  };
  EXPECT_NEAR(error_of_mean(ProductRole::input_gradient, 1) / error_of_mean(ProductRole::input_gradient, 400),
              20, 1.5);
  EXPECT_NEAR(error_of_mean(ProductRole::forward, 1) / error_of_mean(ProductRole::forward, 4), 1, 1e-6);
}

TEST(Recipe, ChoppingAveragesAnOffsetAway) {
  Hardware hardware = photonic::parse_hardware("core.kind = 'custom'\ncustom.readout = 'z + 1'", "offset");
  const std::vector<HostTensor> given = operands();
  const ExactTensor digital = interpret(product_graph(), given)[0];
  const auto mean_error = [&] {
    OnChip chip(product_graph(), hardware);
    double sum = 0;
    for (int64_t step = 0; step < 100; ++step) {
      const HostTensor result = chip.run(given, {step})[0];
      for (int64_t i = 0; i < result.size(); ++i) sum += result.get(i) - digital.get(i);
    }
    return sum / 100 / static_cast<double>(digital.elements.size());
  };
  EXPECT_NEAR(mean_error(), 2, 0.05);
  hardware.recipe.chopping = true;
  EXPECT_NEAR(mean_error(), 0, 0.05);
}

TEST(Recipe, GainControlFillsTheRangeFromEarlierStepsAlone) {
  for (const double start : {1.0, 64.0}) {
    Hardware hardware = ideal_core(128, 8, 6, start);
    const double fixed = health_of(hardware).snr_db();
    hardware.recipe.gain_control = true;
    OnChip chip(product_graph(), hardware, uncached(), true);
    chip.run(operands());
    EXPECT_EQ(chip.health[0].gain, start);
    EXPECT_NEAR(chip.health[0].snr_db(), fixed, 1e-4);
    for (int64_t step = 1; step < 20; ++step) chip.run(operands(), {step});
    EXPECT_GT(chip.health[0].snr_db(), fixed + 12);
    EXPECT_LT(chip.health[0].clipping_rate, 0.002);
  }
}

}  // namespace
}  // namespace vitrail::testing
