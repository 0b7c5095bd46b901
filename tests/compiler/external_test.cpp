#include "graph/external.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "graph/verify.h"
#include "ops/elementwise.h"
#include "support/error.h"
#include "testing/elements.h"

namespace vitrail::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

using Operands = std::span<const HostTensor>;

class Handler : public ExternalHandler {
 public:
  using Function = std::function<void(Operands, const HostTensor&)>;

  explicit Handler(Function function) : function_(std::move(function)) {}

  HostTensor argument() const {
    HostTensor address(DType::u64, {});
    address.elements<std::uint64_t>()[0] = handler();
    return address;
  }

 private:
  void call(Operands operands, const HostTensor& result) override { function_(operands, result); }

  Function function_;
};

/// The first operand's transpose, times the second's only element.
void scale_transpose(Operands operands, const HostTensor& result) {
  const int64_t rows = operands[0].shape()[0];
  const int64_t columns = operands[0].shape()[1];
  EXPECT_THAT(result.shape(), ElementsAre(columns, rows));
  for (int64_t i = 0; i < result.size(); ++i)
    result.set(i, operands[0].get((i % rows * columns) + (i / rows)) * operands[1].get(0));
}

class Externals : public ::testing::Test {
 protected:
  Tensor call(const Tensors& operands, TensorType result) {
    External external{handler.id(), {}, std::move(result)};
    for (const Tensor& operand : operands) external.operands.push_back(operand.id());
    return add_node(graph, std::move(external))[0];
  }

  Graph graph;
  Tensor handler = add_input(graph, "handler", {DType::u64, {}});
};

TEST_F(Externals, SitBetweenOtherWorkAtAllSizes) {
  const Index rows = graph.add_symbol({"rows", 200});
  const Index columns = graph.add_symbol({"columns", 300});
  const Tensor x = add_input(graph, "x", {DType::f32, {rows, columns}});
  const Tensor factor = add_input(graph, "factor", {DType::i64, {}});
  const Tensor flipped = call({x * x, factor}, {DType::f64, {columns, rows}});
  const Tensor view = compute(graph, x.shape(), [&](const Axes& i) { return flipped(i[1], i[0]); });
  const Tensor again = call({view, factor, view}, {DType::f32, {columns, rows}});
  add_output(again);
  add_output(sum_over(graph, {rows, rows}, {columns},
                      [&](const Axes& i, const Axes& k) { return x(i[0], k[0]) * again(k[0], i[1]); }));

  Handler host(scale_transpose);
  Random random(1);
  for (const CompileOptions& options : {uncached(), with_tiny_caches(uncached())}) {
    Program program(graph, options);
    for (const std::vector<int64_t>& sizes :
         {std::vector<int64_t>{0, 3}, {3, 0}, {1, 1}, {5, 7}, {40, 310}}) {
      std::vector<HostTensor> arguments = random_arguments(random, graph, sizes);
      arguments[0] = host.argument();
      expect_agreement(graph, program, arguments, 1e-5);
    }
  }
  host.check();
}

TEST_F(Externals, EqualCallsOnConstantsAreAllMadeInEachRunInOneOrder) {
  const Tensor constant = add_constant(graph, "constant", HostTensor(DType::f32, {4}));
  constexpr int count = 24;
  for (int i = 0; i < count; ++i) add_output(call({constant}, {DType::i32, {}}));
  int calls = 0;
  const Handler counter([&](Operands, const HostTensor& result) { result.set(0, calls++); });
  const Program program(graph, uncached());
  const auto order = [&] {
    calls = 0;
    std::vector<double> places;
    for (const HostTensor& place : program.run(std::vector{counter.argument()}))
      places.push_back(place.get(0));
    EXPECT_EQ(calls, count);
    return places;
  };
  const std::vector<double> first = order();
  for (int run = 0; run < 20; ++run) EXPECT_EQ(order(), first);
}

TEST_F(Externals, AFailureWaitsForTheCheckAndStopsLaterCalls) {
  add_output(call({call({handler}, {DType::f32, {3}})}, {DType::f32, {3}}));
  int calls = 0;
  Handler failing([&](Operands, const HostTensor& result) {
    result.set(0, ++calls);
    throw std::range_error("the laser is off");
  });
  const HostTensor result = Program(graph, uncached()).run(std::vector{failing.argument()})[0];
  EXPECT_THAT(result.elements<float>(), Each(0));
  EXPECT_EQ(calls, 1);
  EXPECT_THROW(failing.check(), std::range_error);
  EXPECT_NO_THROW(failing.check());
}

TEST_F(Externals, TheHandlerIsOneU64) {
  handler = add_input(graph, "other", {DType::f32, {}});
  add_output(call({handler}, {DType::f32, {}}));
  EXPECT_THROW(verify(graph), InternalError);
}

}  // namespace
}  // namespace vitrail::testing
