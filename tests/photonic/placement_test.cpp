#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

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

Tensor by_head(const Tensor& x) { return transpose(x, {0, 2, 1, 3}); }

/// Takes [batch, position, head, feature], as `attention` does.
Tensor masked_scores(const Tensors& x, double fill) {
  const Tensor scores = matmul(by_head(x[0]), by_head(x[1]), {.transpose_right = true});
  return compute(scores.graph(), scores.shape(),
                 [&](const Axes& i) { return select(Scalar::inside(i[2] - i[3]), scores.at(i), fill); });
}

Tensor written_out_attention(const Tensors& x) {
  return by_head(matmul(softmax(masked_scores(x, -infinity), -1), by_head(x[2])));
}

Tensor linear_attention(const Tensors& x) { return by_head(matmul(masked_scores(x, 0), by_head(x[2]))); }

Tensor transposed_attention(const Tensors& x) {
  const Tensor probabilities = softmax(masked_scores(x, -infinity), -1);
  return transpose(matmul(by_head(x[2]), probabilities, {true, true}), {0, 3, 1, 2});
}

void expect_no_leak(const Hardware& hardware, const Function& function, int64_t heads) {
  const int64_t token_size = heads * 16;
  const Shape shape{1, 150, heads, 16};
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
    chip.chip.set_gains({});
    const HostTensor after = chip.run(arguments)[0];
    const std::size_t earlier = token * token_size * sizeof(float);
    EXPECT_TRUE(std::ranges::equal(before.bytes().first(earlier), after.bytes().first(earlier))) << token;
    EXPECT_FALSE(std::ranges::equal(before.bytes(), after.bytes()));
  }
}

TEST(Placement, ALaterTokenLeavesEarlierResultsBitIdentical) {
  for (const std::string& preset : presets) {
    SCOPED_TRACE(preset);
    Hardware hardware = photonic::load_hardware(preset);
    hardware.recipe.hadamard = Applied::all;
    expect_no_leak(hardware, causal_attention, 2);
    expect_no_leak(hardware, written_out_attention, 2);
  }
}

TEST(Placement, OtherFormsOfAttentionLeakNoLaterToken) {
  const Hardware hardware = photonic::load_hardware("photonic");
  expect_no_leak(hardware, written_out_attention, 1);
  expect_no_leak(hardware, linear_attention, 2);
  expect_no_leak(hardware, transposed_attention, 2);
}

TEST(Placement, RecognisesABatchedProductByWhatIsKnownOfIt) {
  const auto name = [](const Shape& left, const Shape& right, const MatmulSettings& settings) {
    return placed_names(
               graph_of(
                   {left, right}, [&](const Tensors& x) { return matmul(x[0], x[1], settings); }, false),
               {})
        .at(0);
  };
  EXPECT_EQ(name({2, 9, 9}, {2, 9, 4}, {}), ": batched product");
  EXPECT_EQ(name({2, 9, 9}, {2, 9, 4}, {.has_parameter = true}), ": forward");
  EXPECT_EQ(name({2, 9, 9}, {1, 9, 4}, {}), ": forward");
}

TEST(Placement, RowsThatRepeatHaveTheirOwnNoise) {
  const Graph graph = graph_of(
      {{1, 40}, {40, 30}},
      [](const Tensors& x) {
        return matmul(compute(x[0].graph(), {2, 40}, [&](const Axes& i) { return x[0](0, i[1]); }), x[1]);
      },
      false);
  Random random;
  const HostTensor result =
      OnChip(graph, photonic::load_hardware("photonic")).run(random_arguments(random, graph))[0];
  EXPECT_FALSE(std::ranges::equal(result.elements<float>().first(30), result.elements<float>().last(30)));
}

TEST(Placement, AttentionsGradientsStayFiniteIfTheScoresComeOutOtherwise) {
  const Shape shape{1, 20, 2, 8};
  Graph graph;
  Tensors x;
  for (int which = 0; which < 4; ++which) x.push_back(add_input(graph, "", {DType::f32, shape}));
  const Tensor log_sums = compute(graph, {1, 2, 20}, [](const Axes& i) { return (real(i[2]) - 10) * 30; });
  const AttentionGradients found =
      attention_gradients(x[3], x[0], x[1], x[2], {x[3], log_sums}, {.causal = true});
  for (const Tensor& gradient : {found.queries, found.keys, found.values}) add_output(gradient);
  Random random;
  for (const HostTensor& gradient :
       OnChip(graph, ideal_core(16, 8, 10, 1)).run(random_arguments(random, graph)))
    EXPECT_TRUE(std::ranges::all_of(gradient.elements<float>(),
                                    [](float element) { return std::isfinite(element); }));
}

}  // namespace
}  // namespace vitrail::testing
