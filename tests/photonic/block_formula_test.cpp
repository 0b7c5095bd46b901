#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/pipeline.h"
#include "ops/convolution.h"
#include "ops/matmul.h"
#include "testing/elements.h"
#include "testing/on_chip.h"

namespace vitrail::testing {
namespace {

using photonic::Core;
using photonic::Hardware;
using photonic::largest_code;
using Vector = std::vector<float>;

/// The documented formula, for one block.
double block_product(const Core& core, std::span<const float> x, std::span<const float> w) {
  const auto scale = [](std::span<const float> values) {
    return std::abs(std::ranges::max(values, {}, [](float value) { return std::abs(value); }));
  };
  const float sx = scale(x);
  const float sw = scale(w);
  if (sx == 0 || sw == 0) return 0;
  const int64_t lx = largest_code(core.input_bits.value());
  const int64_t lw = largest_code(core.weight_bits.value());
  const auto ladc = static_cast<double>(largest_code(core.adc_bits.value()));
  int64_t z = 0;
  for (std::size_t k = 0; k < x.size(); ++k)
    z += std::lrint(x[k] / sx * static_cast<float>(lx)) * std::lrint(w[k] / sw * static_cast<float>(lw));
  const double code =
      std::nearbyint(static_cast<double>(z) * core.gain * ladc / static_cast<double>(lx * lw * core.block));
  return double{sx} * sw * std::clamp(code, -ladc, ladc) * static_cast<double>(core.block) / core.gain / ladc;
}

double expected_dot(const Core& core, const Vector& x, const Vector& w, std::size_t terms_per_block) {
  double sum = 0;
  for (std::size_t first = 0; first < x.size(); first += terms_per_block) {
    const std::size_t count = std::min(terms_per_block, x.size() - first);
    sum += block_product(core, std::span(x).subspan(first, count), std::span(w).subspan(first, count));
  }
  return sum;
}

/// Of a matrix: the row, or with `across` the column.
Vector line_of(const HostTensor& matrix, int64_t which, bool across) {
  const int64_t width = matrix.shape()[1];
  Vector line(matrix.shape()[across ? 0 : 1]);
  for (int64_t k = 0; k < line.size(); ++k)
    line[k] = matrix.elements<float>()[across ? (k * width) + which : (which * width) + k];
  return line;
}

void expect_formula(const Core& core, const std::vector<HostTensor>& operands, const MatmulSettings& settings,
                    const HostTensor& result) {
  const int64_t columns = result.shape()[1];
  for (int64_t i = 0; i < result.size(); ++i) {
    const double expected =
        expected_dot(core, line_of(operands[0], i / columns, settings.transpose_left),
                     line_of(operands[1], i % columns, !settings.transpose_right), core.block);
    ASSERT_NEAR(result.get(i), expected, 1e-5 * std::max(1.0, std::abs(expected))) << "element " << i;
  }
}

Graph product_graph(int64_t rows, int64_t depth, int64_t columns, const MatmulSettings& settings = {}) {
  Graph graph;
  const Tensor x =
      add_input(graph, "x", {DType::f32, settings.transpose_left ? Shape{depth, rows} : Shape{rows, depth}});
  const Tensor w = add_input(
      graph, "w", {DType::f32, settings.transpose_right ? Shape{columns, depth} : Shape{depth, columns}});
  add_output(matmul(x, w, settings));
  return graph;
}

TEST(BlockFormula, HoldsForAnyShapeBitsTilingAndThreadCount) {
  const auto [first, count] = seed_range(40);
  for (int seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto any_of = [&](std::vector<int64_t> choices) { return choices[random() % choices.size()]; };
    Hardware hardware = ideal_core(any_of({1, 3, 12, 16, 32, 128}), any_of({2, 4, 5, 8, 10, 16}),
                                   any_of({4, 8, 10}), static_cast<double>(any_of({1, 2, 8})));
    hardware.core.weight_bits = any_of({*hardware.core.input_bits, 4, 7, 16});
    const MatmulSettings settings{random() % 2 == 0, random() % 2 == 0};
    const Graph graph =
        product_graph(any_of({1, 5, 24, 50}), any_of({1, 7, 64, 130, 256}), any_of({1, 3, 33, 80}), settings);
    const std::vector<CompileOptions> targets = runnable_targets();
    CompileOptions options = targets[seed % targets.size()];
    options.machine.workers = static_cast<int>(any_of({1, 2, 5}));
    const std::vector<HostTensor> operands = random_arguments(random, graph);
    OnChip chip(graph, hardware, seed % 3 == 0 ? with_tiny_caches(options) : options);
    expect_formula(hardware.core, operands, settings, chip.run(operands)[0]);
  }
}

TEST(BlockFormula, HoldsForDynamicSizes) {
  Graph graph;
  const Index rows = graph.add_symbol({"rows", 8});
  const Index depth = graph.add_symbol({"depth", 40});
  const Tensor x = add_input(graph, "x", {DType::f32, {rows, depth}});
  add_output(matmul(x, add_input(graph, "w", {DType::f32, {depth, 20}})));
  const Hardware hardware = ideal_core(16, 6, 8, 2);
  OnChip chip(graph, hardware);
  Random random;
  for (const std::vector<int64_t>& sizes :
       {std::vector<int64_t>{8, 40}, {1, 1}, {30, 16}, {3, 500}, {2, 0}}) {
    const std::vector<HostTensor> operands = random_arguments(random, graph, sizes);
    expect_formula(hardware.core, operands, {}, chip.run(operands)[0]);
  }
}

TEST(BlockFormula, CutsAConvolutionBetweenTaps) {
  // Each group has 6 channels, so a block of 16 holds two of a row's three taps, and then the third.
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {1, 12, 5, 5}});
  add_output(convolution(x, add_input(graph, "w", {DType::f32, {8, 6, 3, 3}}), {},
                         {.window = {.before = {1}, .after = {1}}, .groups = 2}));
  const Hardware hardware = ideal_core(16, 6, 8, 2);
  Random random;
  const std::vector<HostTensor> operands = random_arguments(random, graph);
  const HostTensor result = OnChip(graph, hardware).run(operands)[0];
  for (int64_t i = 0; i < result.size(); ++i) {
    const int64_t output = i / 25;
    double expected = 0;
    for (int64_t down = 0; down < 3; ++down) {
      Vector pixels;
      Vector weights;
      for (int64_t term = 0; term < 18; ++term) {
        const int64_t row = (i / 5 % 5) + down - 1;
        const int64_t column = (i % 5) + (term / 6) - 1;
        const int64_t channel = (output / 4 * 6) + (term % 6);
        const bool inside = std::min(row, column) >= 0 && std::max(row, column) < 5;
        pixels.push_back(inside ? operands[0].elements<float>()[(channel * 25) + (row * 5) + column] : 0);
        weights.push_back(
            operands[1].elements<float>()[(((output * 6) + (term % 6)) * 9) + (down * 3) + (term / 6)]);
      }
      expected += expected_dot(hardware.core, pixels, weights, 12);
    }
    ASSERT_NEAR(result.get(i), expected, 1e-5) << "element " << i;
  }
}

TEST(BlockFormula, ZerosGiveZeroDespiteNoiseAndWhatIsNotFiniteShows) {
  const Graph graph = product_graph(4, 40, 20);
  Hardware hardware = ideal_core(16, 8, 10, 4);
  hardware.noise.readout_lsb = 3;
  for (const auto format :
       {photonic::ScaleFormat::fp32, photonic::ScaleFormat::bf16, photonic::ScaleFormat::power_of_two}) {
    hardware.core.scale_format = format;
    Random random;
    const std::vector<HostTensor> operands = random_arguments(random, graph);
    std::ranges::fill(operands[0].elements<float>().first(40), 0);
    operands[0].set(45, std::numeric_limits<double>::quiet_NaN());
    operands[0].set(119, -std::numeric_limits<double>::infinity());
    const HostTensor result = OnChip(graph, hardware).run(operands)[0];
    for (int64_t column = 0; column < 20; ++column) {
      EXPECT_EQ(result.get(column), 0);
      EXPECT_FALSE(std::isfinite(result.get(20 + column)));
      EXPECT_FALSE(std::isfinite(result.get(40 + column)));
      EXPECT_TRUE(std::isfinite(result.get(60 + column)));
    }
  }
}

TEST(BlockFormula, IsTheDigitalProductWithoutConverters) {
  const Graph graph = product_graph(9, 70, 21);
  Random random;
  const std::vector<HostTensor> operands = random_arguments(random, graph);
  expect_close(OnChip(graph, {.core = {.block = 32}}).run(operands)[0], interpret(graph, operands)[0], 1e-6);
}

TEST(BlockFormula, AnUnquantisedOperandStillGetsARegisterTile) {
  const Graph graph = photonic::place_on_core(product_graph(96, 256, 128), {.core = {.input_bits = 7}}).graph;
  EXPECT_TRUE(std::ranges::any_of(draft_plan(graph, uncached()).kernels, [](const kernel::Kernel& kernel) {
    return to_string(kernel).find("product") != std::string::npos;
  }));
}

TEST(BlockFormula, RunsOnIntegerDotInstructions) {
  const CompileOptions options = uncached();
  for (const int64_t bits : {8, 12}) {
    const auto fits = [&](const DotInstruction& dot) {
      return dot.accumulator == DType::i32 && 8 * size_of(dot.vector) >= bits;
    };
    const auto best = std::ranges::find_if(options.machine.dots, fits);
    if (best == options.machine.dots.end()) continue;
    const Draft draft = draft_plan(
        photonic::place_on_core(product_graph(96, 256, 128), ideal_core(128, bits, 10, 8)).graph, options);
    EXPECT_TRUE(std::ranges::any_of(draft.kernels, [&](const kernel::Kernel& kernel) {
      return to_string(kernel).find(best->intrinsic) != std::string::npos;
    })) << bits;
  }
}

}  // namespace
}  // namespace vitrail::testing
