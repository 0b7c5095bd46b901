#include <gmock/gmock.h>

#include "graph/interpreter.h"
#include "graph/print.h"
#include "graph/tensor.h"
#include "graph/verify.h"
#include "support/error.h"

namespace vitrail {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

HostTensor tensor_of(DType type, std::vector<int64_t> shape, const std::vector<double>& values) {
  HostTensor tensor(type, std::move(shape));
  for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, values[i]);
  return tensor;
}

std::vector<double> values_of(const ExactTensor& tensor) {
  std::vector<double> values;
  for (int64_t i = 0; i < std::ssize(tensor.elements); ++i) values.push_back(tensor.get(i));
  return values;
}

/// Sums of three neighbours, with zeros past the ends.
Graph window_sums() {
  Graph graph;
  const Index n = graph.add_symbol({"n", 8});
  const Tensor x = add_input(graph, "x", {DType::f32, {n}});
  add_output(sum_over(graph, {n}, {3}, [&](const Axes& i, const Axes& w) {
    const Index position = i[0] + w[0] - 1;
    return x.at({position}, {position, n - 1 - position});
  }));
  return graph;
}

TEST(Printer, ShowsSizesIndexMapsAndConditions) {
  EXPECT_EQ(to_string(window_sums()),
            "s0 = size \"n\", typically 8\n"
            "%0: f32[s0] = input \"x\"\n"
            "%1: f32[s0] = sum over [3] of %0[i0 + i1 - 1 if i0 + i1 - 1 >= 0 if s0 - i0 - i1 >= 0]\n"
            "output %1\n");
}

TEST(Interpreter, ReadsZeroWhereAnElementIsNotValid) {
  const std::vector arguments{tensor_of(DType::f32, {4}, {1, 2, 4, 8})};
  EXPECT_THAT(values_of(interpret(window_sums(), arguments)[0]), ElementsAre(3, 7, 14, 12));
}

TEST(Interpreter, ComputesInDoubleButRoundsAtCasts) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {2}});
  add_output(compute(graph, {2}, [&](const Axes& i) { return x(i[0]) + 0x1p-40; }));
  add_output(compute(graph, {2}, [&](const Axes& i) { return cast(x(i[0]), DType::bf16); }));
  add_output(compute(graph, {2}, [&](const Axes& i) { return cast(x(i[0]), DType::i8); }));
  const auto outputs = interpret(graph, std::vector{tensor_of(DType::f32, {2}, {-1.5, 257})});
  EXPECT_THAT(values_of(outputs[0]), ElementsAre(-1.5 + 0x1p-40, 257 + 0x1p-40));
  EXPECT_THAT(values_of(outputs[1]), ElementsAre(-1.5, 256));
  EXPECT_THAT(values_of(outputs[2]), ElementsAre(-1, 127));
}

TEST(Interpreter, ScatterAddsRepeatedRowsAndDropsStrayOnes) {
  Graph graph;
  const Tensor base = add_input(graph, "base", {DType::f32, {2}});
  const Tensor rows = add_input(graph, "rows", {DType::i32, {4}});
  const Tensor updates = add_input(graph, "updates", {DType::f32, {4}});
  add_output(add_node(graph, Scatter{base.id(), rows.id(), updates.id()})[0]);
  const std::vector arguments{tensor_of(DType::f32, {2}, {10, 20}), tensor_of(DType::i32, {4}, {1, -1, 1, 2}),
                              tensor_of(DType::f32, {4}, {1, 2, 4, 8})};
  EXPECT_THAT(values_of(interpret(graph, arguments)[0]), ElementsAre(10, 25));
}

TEST(Interpreter, CatchesAReadOutsideATensor) {
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {2}});
  add_output(compute(graph, {2}, [&](const Axes& i) { return x(i[0] + 1); }));
  EXPECT_THROW(interpret(graph, std::vector{HostTensor(DType::f32, {2})}), InternalError);
}

TEST(Scalar, AConstantWidensATypeThatCannotHoldIt) {
  const Scalar flag = Scalar::argument(0, DType::boolean);
  EXPECT_EQ(select(flag, 7, Scalar::argument(1, DType::u8)).type(), DType::u8);
  EXPECT_EQ(select(flag, -1, Scalar::argument(1, DType::u8)).type(), DType::i32);
  EXPECT_EQ((Scalar::argument(1, DType::i32) + 0x1p32).type(), DType::i64);
  EXPECT_EQ((Scalar::argument(1, DType::i32) * 0.5).type(), DType::f32);
}

TEST(Signature, NamesTheInputThatDoesNotFit) {
  EXPECT_THAT([] { interpret(window_sums(), std::vector{HostTensor(DType::i32, {4})}); },
              ThrowsMessage<UserError>("input \"x\" must be f32[s0], and is i32[4]"));
  EXPECT_THROW(interpret(window_sums(), std::vector<HostTensor>()), UserError);
}

TEST(Signature, RefusesInputsThatMakeASizeNegative) {
  Graph graph;
  const Index n = graph.add_symbol({"n"});
  const Tensor x = add_input(graph, "x", {DType::f32, {n}});
  add_output(compute(graph, {n - 4}, [&](const Axes& i) { return x(i[0] + 4); }));
  EXPECT_THAT([&] { interpret(graph, std::vector{HostTensor(DType::f32, {1})}); },
              ThrowsMessage<UserError>(HasSubstr("s0 - 4 would be -3")));
}

TEST(Verifier, NamesWhatIsWrong) {
  const auto fault_of = [](const std::function<Operation(const Tensor&)>& make) {
    return [=] {
      Graph graph;
      graph.add(make(add_input(graph, "x", {DType::f32, {2, 3}})));
      verify(graph);
    };
  };
  const auto expect_fault = [&](const char* message, const std::function<Operation(const Tensor&)>& make) {
    EXPECT_THAT(fault_of(make), ThrowsMessage<InternalError>(HasSubstr(message)));
  };
  EXPECT_NO_THROW(verify(window_sums()));
  expect_fault("wrong element type",
               [](const Tensor& x) { return Compute{{}, 0, {Scalar::load({x.id(), {0, 0}}, DType::i32)}}; });
  expect_fault("wrong number of indices",
               [](const Tensor& x) { return Compute{{}, 0, {Scalar::load({x.id(), {0}}, DType::f32)}}; });
  expect_fault("not yet defined",
               [](const Tensor&) { return Compute{{}, 0, {Scalar::load({1, {}}, DType::f32)}}; });
  expect_fault("go together", [](const Tensor& x) { return Compute{{2}, 0, {x(0, 0)}}; });
  expect_fault("combiner has the wrong type",
               [](const Tensor& x) { return Compute{{2}, 0, {x(0, 0)}, Combiner::sum(DType::i32)}; });
  expect_fault("unknown symbol", [](const Tensor& x) { return Compute{{Index::symbol(0)}, 1, {x(0, 0)}}; });
  expect_fault("axis that the node lacks",
               [](const Tensor& x) { return Compute{{2}, 1, {x(0, Index::axis(1))}}; });
  expect_fault("outside its tensor",
               [](const Tensor& x) { return Compute{{3}, 1, {x(0, Index::axis(0) + 1)}}; });
  expect_fault("not a list of integers", [](const Tensor& x) { return Scatter{x.id(), x.id(), x.id()}; });
}

}  // namespace
}  // namespace vitrail
