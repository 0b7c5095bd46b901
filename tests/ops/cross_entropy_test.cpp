#include "ops/cross_entropy.h"

#include <gtest/gtest.h>

#include <cmath>

#include "compiler/pipeline.h"
#include "compiler/schedule/assign.h"
#include "testing/finite_differences.h"

namespace vitrail::testing {
namespace {

Graph loss_graph(int64_t rows, int64_t width, int64_t classes, CrossEntropySettings settings) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {rows, width}});
  const Tensor table = add_input(graph, "table", {DType::f32, {classes, width}});
  add_output(linear_cross_entropy(x, table, add_input(graph, "targets", {DType::i32, {rows}}), settings));
  return graph;
}

// Targets are drawn from -20 to 20, so about half the rows are left out.
TEST(CrossEntropy, MatchesItsDefinitionInChunksOfAnySize) {
  Random random(1);
  for (const int64_t chunk : {0, 5, 1}) {
    const Graph graph = loss_graph(13, 6, 21, {.scale = 0.5, .chunk_rows = chunk});
    const std::vector<HostTensor> x = random_arguments(random, graph);
    double expected = 0;
    for (int64_t row = 0; row < 13; ++row) {
      if (x[2].get(row) < 0) continue;
      double total = 0;
      for (int64_t choice = 0; choice < 21; ++choice) {
        double logit = 0;
        for (int64_t d = 0; d < 6; ++d) logit += x[0].get((row * 6) + d) * x[1].get((choice * 6) + d);
        total += std::exp(logit);
        if (choice == std::lround(x[2].get(row))) expected -= logit;
      }
      expected += std::log(total);
    }
    EXPECT_NEAR(interpret(graph, x)[0].get(0), expected / 2, 1e-12);
    expect_gradients_match_differences(graph, x, random);
  }
}

TEST(CrossEntropy, CompilesInChunks) {
  Random random(2);
  const Graph graph = with_gradients(loss_graph(100, 24, 131, {.chunk_rows = 40}));
  expect_agreement(graph, random_arguments(random, graph), uncached());
  expect_agreement(graph, random_arguments(random, graph), with_tiny_caches(uncached()));
}

TEST(CrossEntropy, HoldsTheLogitsOfAFewChunksAtMost) {
  constexpr int64_t rows = 8192;
  constexpr int64_t classes = 50257;
  const Plan plan =
      draft_plan(with_gradients(loss_graph(rows, 256, classes, {})), uncached({.threads = 2})).plan;
  EXPECT_LT(make_timetable(plan, {}).arena_bytes, rows * classes * 4 / 3);
}

}  // namespace
}  // namespace vitrail::testing
