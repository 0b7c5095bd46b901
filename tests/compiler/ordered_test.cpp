#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ops/elementwise.h"
#include "support/error.h"
#include "testing/elements.h"

namespace vitrail::testing {
namespace {

using ::testing::ElementsAre;

/// Compiles a graph with two dynamic sizes, and runs it with each of them empty, 1, small and large.
void expect_agreement_at_all_sizes(const Graph& graph) {
  Random random(1);
  std::vector<CompileOptions> targets = runnable_targets();
  targets.push_back(with_tiny_caches(uncached()));
  for (const CompileOptions& options : targets) {
    Program program(graph, options);
    for (const int64_t rows : {0, 1, 5, 70}) {
      for (const int64_t columns : {0, 1, 7, 300}) {
        SCOPED_TRACE(fmt::format("{} by {} on {}", rows, columns, options.machine.name));
        expect_agreement(graph, program, random_arguments(random, graph, {rows, columns}), 1e-5);
      }
    }
  }
}

class Ordered : public ::testing::Test {
 protected:
  Graph graph;
  Index rows = graph.add_symbol({"rows", 40});
  Index columns = graph.add_symbol({"columns", 100});
};

TEST_F(Ordered, ScansRunAlongAnyDimension) {
  const Tensor reals = add_input(graph, "reals", {DType::f32, {rows, 1, columns, 3}});
  for (int dim = 0; dim < reals.rank(); ++dim) add_output(add_node(graph, Scan{reals.id(), dim})[0]);
  for (const auto& [type, op] : {std::pair{DType::f64, Op::multiply},
                                 {DType::f16, Op::max},
                                 {DType::i64, Op::add},
                                 {DType::u8, Op::add},
                                 {DType::i32, Op::min},
                                 {DType::boolean, Op::bit_xor}}) {
    const Tensor x = add_input(graph, std::string(name_of(type)), {type, {rows, columns}});
    for (const int dim : {0, 1}) add_output(add_node(graph, Scan{x.id(), dim, op})[0]);
  }
  expect_agreement_at_all_sizes(graph);
}

TEST_F(Ordered, ScansSitBetweenOtherWork) {
  const Tensor x = add_input(graph, "x", {DType::f32, {rows, columns}});
  const Tensor sums = add_node(graph, Scan{(x * x).id(), 1})[0];
  add_output(add_node(graph, Scan{(sums + x).id(), 0, Op::max})[0] - sums);
  add_output(add_node(graph, Scan{add_input(graph, "none", {DType::f32, {0, 4}}).id(), 0})[0]);
  expect_agreement_at_all_sizes(graph);
}

TEST_F(Ordered, SortsKeepEqualKeysInOrder) {
  // The keys are small numbers, so most have equals.
  const Tensor keys = add_input(graph, "keys", {DType::i64, {rows, columns}});
  for (const Index& count : {columns, min(columns, 1), min(columns, 5), Index(0)})
    add_output(add_node(graph, Sort{keys.id(), count})[0]);
  add_output(add_node(graph, Sort{add_input(graph, "single", {DType::i64, {rows, 1}}).id(), 1})[0]);
  const Tensor list = add_input(graph, "list", {DType::i64, {columns}});
  add_output(add_node(graph, Sort{(list * list).id(), columns})[0]);
  expect_agreement_at_all_sizes(graph);
}

TEST_F(Ordered, ScattersCombineRepeatedRowsAndDropOutsideOnes) {
  const Tensor targets = add_input(graph, "targets", {DType::i64, {rows}});
  for (const auto& [type, shape] : {std::pair{DType::f32, Shape{12, columns}},
                                    {DType::i16, Shape{columns}},
                                    {DType::f64, Shape{1, 2, columns}}}) {
    const std::string name(name_of(type));
    const Tensor base = add_input(graph, name, {type, shape});
    const Tensor updates =
        add_input(graph, name + " updates", {type, join({rows}, std::span(shape).subspan(1))});
    for (const auto& combine :
         std::vector<std::optional<Op>>{std::nullopt, Op::add, Op::multiply, Op::min, Op::max})
      add_output(add_node(graph, Scatter{base.id(), targets.id(), updates.id(), combine})[0]);
  }
  expect_agreement_at_all_sizes(graph);
}

TEST_F(Ordered, ResultsAreWhatTheNodesPromise) {
  const Tensor x = add_input(graph, "x", {DType::i64, {rows}});
  const Tensor y = add_input(graph, "y", {DType::i64, {columns}});
  add_output(add_node(graph, Scan{x.id(), 0})[0]);
  add_output(add_node(graph, Sort{x.id(), rows})[0]);
  add_output(add_node(graph, Scatter{y.id(), x.id(), (x + x).id(), std::nullopt})[0]);
  const auto results = run(graph, {tensor_of(DType::i64, {2, -1, 2, 0}), tensor_of(DType::i64, {7, 8, 9})});
  const auto list = [](const HostTensor& tensor) {
    return std::vector(tensor.elements<int64_t>().begin(), tensor.elements<int64_t>().end());
  };
  EXPECT_THAT(list(results[0]), ElementsAre(2, 1, 3, 3));
  EXPECT_THAT(list(results[1]), ElementsAre(1, 3, 0, 2));
  EXPECT_THAT(list(results[2]), ElementsAre(0, 8, 4));
}

TEST_F(Ordered, ACheckFailsTheRunOnlyWhereAnElementIsTrue) {
  const Tensor x = add_input(graph, "x", {DType::f32, {rows, columns}});
  add_check(elementwise(x, [](const Scalar& e) { return less(e, -5); }), "x is too small");
  add_output(x + x);
  add_check(elementwise(x, [](const Scalar& e) { return less(5, e); }), "x is too large");
  expect_agreement_at_all_sizes(graph);

  for (const auto& [value, message] : {std::pair{-6, "x is too small"}, {6, "x is too large"}}) {
    const std::vector<HostTensor> arguments{HostTensor(DType::f32, {70, 301})};
    arguments[0].set(arguments[0].size() - 1, value);
    const auto fails = ::testing::ThrowsMessage<UserError>(::testing::HasSubstr(message));
    EXPECT_THAT([&] { run(graph, arguments); }, fails);
    EXPECT_THAT([&] { interpret(graph, arguments); }, fails);
  }
}

}  // namespace
}  // namespace vitrail::testing
