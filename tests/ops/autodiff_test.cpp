#include "ops/autodiff.h"

#include <gmock/gmock.h>

#include "graph/print.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "support/error.h"
#include "testing/finite_differences.h"
#include "testing/random_graph.h"

namespace vitrail::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Autodiff, AgreesWithFiniteDifferencesOnRandomGraphs) {
  for (int seed = 0; seed < 300 && !HasFailure(); ++seed) {
    Random random(seed);
    const Graph graph = random_graph(random, true);
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + to_string(graph));
    expect_gradients_match_differences(graph, random_arguments(random, graph, {4}), random);
  }
}

TEST(Autodiff, CompiledGradientsAgreeWithTheInterpreter) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    Random random(seed);
    const Graph graph = with_gradients(random_graph(random, true));
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + to_string(graph));
    expect_agreement(graph, random_arguments(random, graph, {5}), uncached(), 2e-5);
  }
}

TEST(Autodiff, RefusesToGoThroughAPrimitive) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {}});
  EXPECT_THAT([&] { gradients(full(graph, {}, x() * x()), {x}); },
              ThrowsMessage<UserError>(HasSubstr("no gradient rule")));
}

TEST(Operators, NameTheShapesThatDoNotFit) {
  Graph graph;
  const Tensor a = add_input(graph, "a", {DType::f32, {2, 3}});
  const Tensor b = add_input(graph, "b", {DType::f32, {4, 5}});
  const auto expect_refusal = [](const char* message, const std::function<void()>& build) {
    EXPECT_THAT(build, ThrowsMessage<UserError>(HasSubstr(message)));
  };
  expect_refusal("shapes [2, 3] and [4, 5] do not broadcast", [&] { a + b; });
  expect_refusal("cannot multiply f32[2, 3] by f32[4, 5]", [&] { matmul(a, b); });
  expect_refusal("cannot reshape [2, 3] to [5]", [&] { reshape(a, {5}); });
  expect_refusal("does not permute", [&] { transpose(a, {0, 0}); });
  expect_refusal("cannot concatenate", [&] { concatenate({a, b}, 0); });
  expect_refusal("has no dimension 2", [&] { reduce(a, Reduction::sum, {2}); });
}

}  // namespace
}  // namespace vitrail::testing
