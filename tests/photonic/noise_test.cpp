#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "ops/matmul.h"
#include "photonic/rewrite/noise.h"
#include "testing/on_chip.h"

namespace vitrail::testing {
namespace {

using Samples = std::vector<double>;

constexpr int64_t rows = 1024;
constexpr int64_t columns = 1024;
constexpr int64_t block = 4;
constexpr double lsb = 2000;

/// Two layers of two blocks each, whose sums are 0 and whose ADC is so fine that it shows the noise itself.
class NoiseBench {
 public:
  explicit NoiseBench(int64_t seed = 0) : chip_(graph(), hardware(), uncached(), false, seed) {}

  /// In standard deviations.
  Samples draw(int layer, int64_t which_block, const photonic::Moment& moment = {}) {
    const HostTensor x(DType::f32, {rows, 2 * block});
    const HostTensor w(DType::f32, {2 * block, columns});
    for (int64_t row = 0; row < rows; ++row) x.set((row * 2 * block) + (which_block * block), 1);
    for (int64_t column = 0; column < columns; ++column)
      w.set((((which_block * block) + 1) * columns) + column, 1);
    const HostTensor result = chip_.run({x, w}, moment)[layer];
    Samples samples;
    for (const float value : result.elements<float>())
      samples.push_back(value / (lsb * block / photonic::largest_code(16)));
    return samples;
  }

 private:
  static Graph graph() {
    Graph graph;
    const Tensor x = add_input(graph, "x", {DType::f32, {rows, 2 * block}});
    const Tensor w = add_input(graph, "w", {DType::f32, {2 * block, columns}});
    for (const char* label : {"first", "second"}) {
      graph.set_label(label);
      add_output(matmul(x, w));
    }
    return graph;
  }

  static photonic::Hardware hardware() {
    photonic::Hardware noisy = ideal_core(block, 8, 16, 1);
    noisy.noise.readout_lsb = lsb;
    return noisy;
  }

  OnChip chip_;
};

double mean_of(int64_t count, const std::function<double(int64_t)>& term) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += term(i);
  return sum / static_cast<double>(count);
}

/// Neither the values nor their sizes go together, to within 4.5 standard errors.
void expect_independent(const Samples& a, const Samples& b, int64_t shift = 0) {
  const int64_t count = std::ssize(a) - shift;
  const double allowed = 4.5 / std::sqrt(count);
  EXPECT_NEAR(mean_of(count, [&](int64_t i) { return a[i] * b[i + shift]; }), 0, allowed);
  EXPECT_NEAR(
      mean_of(count,
              [&](int64_t i) { return ((a[i] * a[i]) - 1) * ((b[i + shift] * b[i + shift]) - 1) / 2; }),
      0, allowed);
}

TEST(Noise, IsGaussianOutToItsTails) {
  NoiseBench bench;
  Samples all;
  for (int64_t step = 0; step < 4; ++step)
    std::ranges::copy(bench.draw(0, 0, {step}), std::back_inserter(all));
  const auto count = static_cast<double>(all.size());
  const auto moment = [&](int power) {
    return mean_of(std::ssize(all), [&](int64_t i) { return std::pow(all[i], power); });
  };
  EXPECT_NEAR(moment(1), 0, 4 * std::sqrt(1 / count));
  EXPECT_NEAR(moment(2), 1, 4 * std::sqrt(2 / count));
  EXPECT_NEAR(moment(3), 0, 4 * std::sqrt(15 / count));
  EXPECT_NEAR(moment(4), 3, 4 * std::sqrt(96 / count));
  for (const double limit : {0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 4.5}) {
    const double expected = count * std::erfc(limit / std::numbers::sqrt2);
    const auto beyond = std::ranges::count_if(all, [&](double z) { return std::abs(z) > limit; });
    EXPECT_NEAR(static_cast<double>(beyond), expected, 4 * std::sqrt(expected)) << limit;
  }
}

TEST(Noise, IsIndependentAcrossElements) {
  const Samples z = NoiseBench().draw(0, 0);
  for (const int64_t shift : {int64_t{1}, int64_t{2}, int64_t{16}, columns, columns + 1, 2 * columns})
    expect_independent(z, z, shift);
  // Rows and columns each have one key, so a weak hash would show in their sums, or at a rectangle's corners.
  const auto squared_sum = [&](int64_t first, int64_t stride) {
    return std::pow(mean_of(rows, [&](int64_t i) { return z[first + (i * stride)]; }), 2) * rows;
  };
  EXPECT_NEAR(mean_of(rows, [&](int64_t row) { return squared_sum(row * columns, 1); }), 1,
              4 * std::sqrt(2.0 / rows));
  EXPECT_NEAR(mean_of(columns, [&](int64_t column) { return squared_sum(column, columns); }), 1,
              4 * std::sqrt(2.0 / columns));
  const int64_t corners = std::ssize(z) - columns - 1;
  EXPECT_NEAR(
      mean_of(corners, [&](int64_t i) { return z[i] * z[i + 1] * z[i + columns] * z[i + columns + 1]; }), 0,
      4.5 / std::sqrt(corners));
}

TEST(Noise, IsIndependentAcrossBlocksLayersStepsDrawsAndSeeds) {
  NoiseBench bench;
  const Samples z = bench.draw(0, 0);
  EXPECT_EQ(z, bench.draw(0, 0));
  for (const Samples& other : {bench.draw(0, 1), bench.draw(1, 0), bench.draw(0, 0, {1, 0}),
                               bench.draw(0, 0, {0, 1}), NoiseBench(1).draw(0, 0)}) {
    expect_independent(z, other);
    expect_independent(z, other, columns);
  }
}

TEST(Noise, OfAChipIsTheSameInGraphsAndOnTheHost) {
  for (int64_t device = 0; device < 50; ++device) {
    const std::vector<int64_t> place{device, 3};
    EXPECT_NEAR(photonic::fixed_normal(5, "ring", {Scalar::index(device), Scalar::index(3)}).value(),
                photonic::fixed_normal(5, "ring", place), 1e-3);
  }
}

}  // namespace
}  // namespace vitrail::testing
