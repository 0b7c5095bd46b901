#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "compiler/pipeline.h"
#include "ops/autodiff.h"
#include "ops/convolution.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/pooling.h"
#include "ops/reduction.h"
#include "testing/agreement.h"

namespace vitrail::testing {
namespace {

CompileOptions forced() {
  CompileOptions options = uncached({.threads = 2});
  options.winograd = Winograd::wherever_possible;
  return options;
}

Tensor input(Graph& graph, const Shape& shape) { return add_input(graph, "x", {DType::f32, shape}); }

Tensor convolved(const Tensor& x, int64_t outputs, const Window& window = {.before = {1}, .after = {1}}) {
  return convolution(x, input(x.graph(), {outputs, x.size(1), 3, 3}), {}, {window});
}

TEST(Winograd, AgreesAtEverySizeAndPadding) {
  Random random(1);
  for (const int64_t padding : {0, 1, 2}) {
    Graph graph;
    const Index height = graph.add_symbol({"height", 5});
    const Index width = graph.add_symbol({"width", 6});
    add_output(convolved(input(graph, {2, 5, height, width}), 17, {.before = {padding}, .after = {2}}));
    Program program(graph, forced());
    ASSERT_TRUE(program.plan().needs_finite_sums);
    for (const std::vector<int64_t>& sizes : {std::vector<int64_t>{1, 1}, {2, 3}, {5, 6}, {8, 13}})
      expect_agreement(graph, program, random_arguments(random, graph, sizes), 1e-5);
  }
}

TEST(Winograd, AgreesThroughPoolingAndBackward) {
  Random random(2);
  Graph graph;
  const Tensor x = input(graph, {1, 16, 8, 12});
  const Tensor pooled = max_pool(elementwise(convolved(x, 16), relu), {2, 2}, {.strides = {2}});
  const Tensor loss = reduce(convolved(pooled, 4), Reduction::sum, {0, 1, 2, 3});
  add_output(pooled);
  add_output(gradients(loss, {x})[0]);
  expect_agreement(graph, random_arguments(random, graph), forced());
}

TEST(Winograd, AnInfinityStaysOneAndAnUpdateHappensOnce) {
  Random random(3);
  Graph graph;
  const Tensor count = input(graph, {1});
  add_output(elementwise(convolved(input(graph, {1, 16, 6, 6}), 16), relu));
  add_update(count, elementwise(count, [](const Scalar& e) { return e + 1; }));
  const Program program(graph, forced());
  ASSERT_TRUE(program.plan().needs_finite_sums);
  for (int64_t place = 0; place < 36; ++place) {
    const std::vector<HostTensor> arguments = random_arguments(random, graph);
    arguments[1].set((7 * 36) + place, std::numeric_limits<double>::infinity());
    const std::vector<ExactTensor> expected = interpret(graph, arguments);
    expect_close(program.run(arguments)[0], expected[0], 1e-5);
    expect_close(arguments[0], expected[1], 1e-6);
  }
}

TEST(Winograd, IsChosenOnlyWhereItGains) {
  const auto is_chosen = [](int64_t channels, int64_t side, int64_t stride) {
    Graph graph;
    add_output(convolved(input(graph, {1, channels, side, side}), channels, {.strides = {stride}}));
    return draft_plan(graph, uncached()).plan.needs_finite_sums;
  };
  EXPECT_TRUE(is_chosen(64, 56, 1));
  EXPECT_FALSE(is_chosen(64, 56, 2));
  EXPECT_FALSE(is_chosen(8, 56, 1));
  EXPECT_FALSE(is_chosen(512, 7, 1));
}

}  // namespace
}  // namespace vitrail::testing
