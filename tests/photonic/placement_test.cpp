#include <gmock/gmock.h>

#include <algorithm>

#include "ops/attention.h"
#include "ops/autodiff.h"
#include "ops/convolution.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/softmax.h"
#include "photonic/file/hardware_file.h"
#include "testing/elements.h"
#include "testing/on_chip.h"

namespace vitrail::testing {
namespace {

using photonic::Applied;
using photonic::Hardware;
using ::testing::UnorderedElementsAre;

const std::vector<std::string> presets{"photonic", "crossbar", "weight-bank", "microring", "mzi-mesh", "rns"};

using Function = std::function<Tensor(const Tensors&)>;

/// Returns the function's result, and if `differentiated` its gradients for one more input, which weighs it.
Graph graph_of(const std::vector<Shape>& shapes, const Function& function, bool differentiated) {
  Graph graph;
  Tensors inputs;
  for (const Shape& shape : shapes) inputs.push_back(add_input(graph, "", {DType::f32, shape}));
  const Tensor result = function(inputs);
  add_output(result);
  if (!differentiated) return graph;
  const Tensor loss = result * add_input(graph, "", result.type());
  for (const Tensor& gradient : gradients(loss, inputs)) add_output(gradient);
  return graph;
}

Tensor causal_attention(const Tensors& x) { return attention(x[0], x[1], x[2], {.causal = true}); }

Graph two_layers() {
  const Function layers = [](const Tensors& x) {
    x[0].graph().set_label("dense");
    const Tensor heads = reshape(linear(x[0], x[1]), {1, 8, 2, 8});
    x[0].graph().set_label("attention");
    return causal_attention({heads, heads, heads});
  };
  return graph_of({{8, 16}, {16, 16}}, layers, true);
}

std::vector<std::string> placed_names(const Graph& graph, const photonic::Placement& placement) {
  std::vector<std::string> names;
  for (const photonic::Product& product : photonic::place_on_core(graph, {.placement = placement}).products)
    names.push_back(product.name());
  return names;
}

TEST(Placement, ChoosesByRoleAndLayer) {
  const Graph graph = two_layers();
  EXPECT_EQ(placed_names(graph, {}).size(), 10);
  EXPECT_THAT(placed_names(graph, {true, false, false, false}), UnorderedElementsAre("dense: forward"));
  EXPECT_THAT(placed_names(graph, {false, true, false, false}),
              UnorderedElementsAre("dense: input gradient"));
  EXPECT_THAT(placed_names(graph, {false, false, true, false}),
              UnorderedElementsAre("dense: weight gradient"));
  EXPECT_THAT(placed_names(graph, {false, false, false, true}),
              UnorderedElementsAre("attention: scores", "attention: values", "attention: scores"));
  EXPECT_EQ(placed_names(graph, {.layers = {"d*"}}).size(), 3);
  EXPECT_EQ(placed_names(graph, {.digital_layers = {"dense"}}).size(), 7);
}

TEST(Placement, FineConvertersGiveTheDigitalResultsAndGradients) {
  const ConvolutionSettings strided{.window = {.strides = {2}, .before = {1}, .after = {1}}, .groups = 2};
  const std::vector<std::pair<std::vector<Shape>, Function>> cases{
      {{{3, 20, 24}, {24, 10}}, [](const Tensors& x) { return matmul(x[0], x[1]); }},
      {{{2, 70, 4, 8}, {2, 70, 2, 8}, {2, 70, 2, 12}}, causal_attention},
      {{{2, 8, 7, 7}, {12, 4, 3, 3}}, [&](const Tensors& x) { return convolution(x[0], x[1], {}, strided); }},
      {{{2, 8, 4, 4}, {8, 3, 3, 3}},
       [&](const Tensors& x) { return transposed_convolution(x[0], x[1], {}, strided); }},
      {{{1, 6, 9}, {6, 1, 3}}, [](const Tensors& x) { return convolution(x[0], x[1], {}, {.groups = 6}); }}};
  for (const auto& [shapes, function] : cases) {
    const Graph graph = graph_of(shapes, function, true);
    Random random;
    const std::vector<HostTensor> arguments = random_arguments(random, graph);
    const std::vector<HostTensor> digital = run(graph, arguments);
    const std::vector<HostTensor> analog = OnChip(graph, ideal_core(16, 13, 20, 1)).run(arguments);
    for (std::size_t i = 0; i < digital.size(); ++i) {
      expect_close(analog[i], ExactTensor::from(digital[i]), 1e-3);
      EXPECT_FALSE(std::ranges::equal(analog[i].bytes(), digital[i].bytes()));
    }
  }
}

TEST(Placement, TheInterpreterReproducesNoisyProducts) {
  const Graph graph =
      graph_of({{19, 150}, {150, 21}}, [](const Tensors& x) { return matmul(x[0], x[1]); }, true);
  std::vector<Hardware> chips;
  for (const std::string& preset : presets) chips.push_back(photonic::load_hardware(preset));
  chips.push_back(ideal_core(32, 5, 8, 3.3));
  chips.back().noise.readout_lsb = 0.7;
  chips.back().recipe = {.gain_control = true,
                         .stochastic_rounding = Applied::all,
                         .hadamard = Applied::all,
                         .reads = 2,
                         .input_slices = 2};
  Random random;
  for (const Hardware& hardware : chips) {
    SCOPED_TRACE(hardware.name);
    // One flipped code is at least a hundred times this.
    OnChip(graph, hardware).expect_agreement(random_arguments(random, graph), 1e-6);
  }
}

TEST(Placement, RecomputedScoresHaveTheForwardPassesNoise) {
  // With one feature for each key, the output is the probabilities. The values' gradient sums them.
  constexpr int64_t tokens = 100;
  const Graph graph =
      graph_of({{1, tokens, 2, 16}, {1, tokens, 1, 16}, {1, tokens, 1, tokens}}, causal_attention, true);
  Hardware hardware = ideal_core(32, 12, 16, 1);
  hardware.noise.readout_lsb = 1;
  hardware.recipe = {.chopping = true, .stochastic_rounding = Applied::all};
  Random random;
  const std::vector<HostTensor> arguments = random_arguments(random, graph);
  // Large queries and keys that share no feature make scores of noise alone.
  for (int64_t i = 0; i < arguments[0].size(); ++i) arguments[0].set(i, i % 16 == 0 ? 100 : 0);
  for (int64_t i = 0; i < arguments[1].size(); ++i) arguments[1].set(i, i % 16 == 1 ? 100 : 0);
  for (int64_t i = 0; i < arguments[2].size(); ++i) arguments[2].set(i, i % (tokens + 1) == 0 ? 1 : 0);
  std::ranges::fill(arguments[3].elements<float>(), 1);
  const std::vector<HostTensor> results = OnChip(graph, hardware).run(arguments);
  for (int64_t key = 0; key < tokens; ++key) {
    double total = 0;
    for (int64_t row = 0; row < 2 * tokens; ++row) total += results[0].get((row * tokens) + key);
    EXPECT_NEAR(results[3].get(key * tokens), total, 0.04) << key;
  }
}

TEST(Placement, TheScoresGradientsSumToZeroDespiteNoise) {
  // Equal keys make the queries' gradient that sum. A loss that grows with the output's noise would bias it.
  for (const int64_t tokens : {48, 160}) {
    const Shape shape{1, tokens, 2, 16};
    const Graph graph = graph_of(
        {shape, shape, shape},
        [](const Tensors& x) {
          const Tensor output = causal_attention(x);
          return output * output;
        },
        true);
    Hardware hardware = ideal_core(32, 8, 10, 1);
    hardware.noise.readout_lsb = 4;
    hardware.placement.input_gradient = false;
    Random random;
    const std::vector<HostTensor> arguments = random_arguments(random, graph);
    std::ranges::fill(arguments[1].elements<float>(), 1);
    const HostTensor of_queries = OnChip(graph, hardware).run(arguments)[1];
    for (const float element : of_queries.elements<float>()) ASSERT_NEAR(element, 0, 1e-5);
  }
}

/// [batch, position, head, feature], as `attention` takes them.
Tensor written_out_attention(const Tensors& x) {
  const auto by_head = [](const Tensor& part) { return transpose(part, {0, 2, 1, 3}); };
  const Tensor scores = matmul(by_head(x[0]), by_head(x[1]), {.transpose_right = true});
  const Tensor masked = compute(scores.graph(), scores.shape(), [&](const Axes& i) {
    return select(Scalar::inside(i[2] - i[3]), scores.at(i), -infinity);
  });
  return by_head(matmul(softmax(masked, -1), by_head(x[2])));
}

TEST(Placement, ALaterTokenLeavesEarlierResultsBitIdentical) {
  constexpr int64_t token_size = 2 * 16;
  const Shape shape{1, 150, 2, 16};
  for (const std::string& preset : presets) {
    for (const Function& function : {Function(causal_attention), Function(written_out_attention)}) {
      SCOPED_TRACE(preset);
      Hardware hardware = photonic::load_hardware(preset);
      hardware.recipe.hadamard = Applied::all;
      hardware.recipe.gain_control = false;
      const Graph graph = graph_of({shape, shape, shape}, function, false);
      OnChip chip(graph, hardware);
      Random random;
      const std::vector<HostTensor> arguments = random_arguments(random, graph);
      const HostTensor before = chip.run(arguments)[0];
      for (const int64_t token : {149, 128, 37, 1}) {
        for (const HostTensor& part : arguments) {
          for (float& element : part.elements<float>().subspan(token * token_size, token_size))
            element = 9 - (50 * element);
        }
        const HostTensor after = chip.run(arguments)[0];
        const std::size_t earlier = token * token_size * sizeof(float);
        EXPECT_TRUE(std::ranges::equal(before.bytes().first(earlier), after.bytes().first(earlier))) << token;
        EXPECT_FALSE(std::ranges::equal(before.bytes(), after.bytes()));
      }
    }
  }
}

}  // namespace
}  // namespace vitrail::testing
