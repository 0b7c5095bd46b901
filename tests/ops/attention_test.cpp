#include "ops/attention.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "ops/elementwise.h"
#include "ops/reduction.h"
#include "testing/finite_differences.h"

namespace vitrail::testing {
namespace {

struct Variant {
  const char* name;
  int64_t features = 16;
  int64_t key_heads = 2;
  AttentionSettings settings;
  /// The settings' score function again, in plain arithmetic.
  std::function<double(double score, double head, double distance)> score = [](double score, double, double) {
    return score;
  };
};

void PrintTo(const Variant& variant, std::ostream* out) { *out << variant.name; }

constexpr int64_t heads = 2;

std::vector<Variant> variants() {
  const ScoreArguments a;
  return {
      {"Full", 16, 2, {}},
      {"Causal", 16, 2, {.causal = true}},
      {"HeadsOf80", 80, 2, {.causal = true}},
      {"GroupedHeads", 7, 1, {.causal = true}},
      {"SlidingWindow", 16, 2, {.causal = true, .window = 20}},
      {"Alibi",
       16,
       2,
       {.causal = true, .score = a.score - (a.distance * exp(-1 - a.head))},
       [](double score, double head, double distance) { return score - (distance * std::exp(-1 - head)); }},
      {"SoftCap",
       16,
       2,
       {.causal = true, .score = tanh(a.score * 4) * 0.25},
       [](double score, double, double) { return std::tanh(score * 4) / 4; }},
  };
}

/// With `weighted`, the output is reduced to a scalar against a fourth input.
Graph attention_graph(const Variant& variant, const Index& queries, const Index& keys, bool weighted,
                      Graph graph = {}) {
  const TensorType query_type{DType::f32, {1, queries, heads, variant.features}};
  const TensorType key_type{DType::f32, {1, keys, variant.key_heads, variant.features}};
  const Tensors x{add_input(graph, "q", query_type), add_input(graph, "k", key_type),
                  add_input(graph, "v", key_type)};
  const Tensor output = attention(x[0], x[1], x[2], variant.settings);
  add_output(weighted ? sum(output * add_input(graph, "weights", query_type)) : output);
  return graph;
}

/// The textbook definition.
double reference(const Variant& variant, const std::vector<HostTensor>& x, int64_t query, int64_t head,
                 int64_t feature) {
  const int64_t size = variant.features;
  const int64_t keys = x[1].shape()[1];
  double total = 0;
  double weighted = 0;
  for (int64_t key = 0; key < keys; ++key) {
    const int64_t distance = query + keys - x[0].shape()[1] - key;
    if ((variant.settings.causal && distance < 0) ||
        (variant.settings.window > 0 && distance >= variant.settings.window))
      continue;
    const int64_t row = ((key * variant.key_heads) + (head * variant.key_heads / heads)) * size;
    double score = 0;
    for (int64_t d = 0; d < size; ++d)
      score += x[0].get((((query * heads) + head) * size) + d) * x[1].get(row + d);
    const double weight = std::exp(
        variant.score(score / std::sqrt(size), static_cast<double>(head), static_cast<double>(distance)));
    total += weight;
    weighted += weight * x[2].get(row + feature);
  }
  return total == 0 ? 0 : weighted / total;
}

class Attention : public ::testing::TestWithParam<Variant> {};

TEST_P(Attention, MatchesItsDefinition) {
  Random random(1);
  // With more queries than keys, the first ones see nothing.
  for (const auto& [queries, keys] : {std::pair{70, 70}, {3, 140}, {9, 5}}) {
    const Graph graph = attention_graph(GetParam(), queries, keys, false);
    const std::vector<HostTensor> x = random_arguments(random, graph);
    const ExactTensor output = interpret(graph, x)[0];
    const int64_t size = GetParam().features;
    for (int64_t i = 0; i < x[0].size(); i += 7) {
      ASSERT_NEAR(output.get(i), reference(GetParam(), x, i / size / heads, i / size % heads, i % size),
                  1e-12)
          << i;
    }
  }
}

TEST_P(Attention, HasTheGradientsOfFiniteDifferences) {
  Random random(2);
  const Graph graph = attention_graph(GetParam(), 9, 70, true);
  expect_gradients_match_differences(graph, random_arguments(random, graph), random);
}

TEST_P(Attention, CompilesForwardAndBackward) {
  Random random(3);
  const Graph graph = with_gradients(attention_graph(GetParam(), 133, 133, true));
  const std::vector<HostTensor> x = random_arguments(random, graph);
  expect_agreement(graph, x, uncached({.threads = 3}));
  expect_agreement(graph, x, with_tiny_caches(uncached()));
}

TEST_P(Attention, CompilesOnceForEveryLength) {
  Random random(4);
  Graph sizes;
  const Index length = sizes.add_symbol({"length", 256});
  const Graph graph = with_gradients(attention_graph(GetParam(), length, length, true, sizes));
  Program program(graph, uncached());
  for (const int64_t size : {1, 64, 75})
    expect_agreement(graph, program, random_arguments(random, graph, {size}), 1e-5);
}

TEST_P(Attention, StoresNoScoresAndSkipsMaskedTiles) {
  for (const int64_t length : {4000, 16384}) {
    for (const DType type : {DType::f32, DType::bf16}) {
      Variant variant = GetParam();
      variant.settings.product_type = type;
      const Draft draft = draft_plan(with_gradients(attention_graph(variant, length, length, true)),
                                     uncached({.threads = 2}));
      const Timetable timetable = make_timetable(draft.plan, {});
      const int64_t score_bytes = length * length * heads * size_of(type);
      EXPECT_LT(timetable.arena_bytes + timetable.scratch_bytes, score_bytes / 3)
          << length << " " << name_of(type);

      const auto skips = [](const kernel::Kernel& kernel) {
        return to_string(kernel).find("  if [") != std::string::npos;
      };
      EXPECT_EQ(std::ranges::count_if(draft.kernels, skips), variant.settings.causal ? 2 : 0)
          << length << " " << name_of(type);
    }
  }
}

TEST_P(Attention, StoresNoScoresFarAboveTheTypicalLength) {
  constexpr int64_t length = 16384;
  for (const int64_t typical : {1, 5, 16, 40, 100, 300}) {
    Graph sizes;
    const Index dynamic = sizes.add_symbol({"length", typical});
    const Graph graph = with_gradients(attention_graph(GetParam(), dynamic, dynamic, true, sizes));
    const Timetable timetable = make_timetable(draft_plan(graph, uncached({.threads = 2})).plan, {length});
    EXPECT_LT(timetable.arena_bytes + timetable.scratch_bytes, length * length * heads) << typical;
  }
}

INSTANTIATE_TEST_SUITE_P(Variants, Attention, ::testing::ValuesIn(variants()),
                         ::testing::PrintToStringParamName());

}  // namespace
}  // namespace vitrail::testing
