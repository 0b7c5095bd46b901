#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "ops/autodiff.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/normalization.h"
#include "ops/reduction.h"
#include "testing/elements.h"

namespace vitrail::testing {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Every 20,011th float, which covers each exponent and sign, then special values and multiples of pi / 2.
HostTensor floats_of_every_size() {
  std::vector<double> values{0, -0.0, 1, -1, infinity, -infinity, std::nan(""), 88.72, 88.73, -87.3};
  for (int64_t bits = 0; bits < int64_t{1} << 32U; bits += 20011)
    values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  for (int quarters = 1; quarters < 700'000; quarters += 7) values.push_back(quarters * std::numbers::pi / 2);
  return tensor_of(DType::f32, values);
}

void expect_error_below(Op op, const HostTensor& x,
                        const std::function<double(double x, double exact)>& bound,
                        std::optional<double> second_operand = {}) {
  Graph graph;
  add_output(elementwise(add_input(graph, "x", {DType::f32, {x.size()}}), [&](const Scalar& e) {
    return second_operand ? Scalar::apply(op, {e, *second_operand}) : Scalar::apply(op, {e});
  }));
  const ExactTensor expected = interpret(graph, std::vector{x})[0];
  for (const CompileOptions& options : runnable_targets()) {
    const HostTensor actual = run(graph, {x}, options)[0];
    for (int64_t i = 0; i < x.size(); ++i) {
      const double wanted = expected.get(i);
      if (actual.get(i) == static_cast<float>(wanted) || (std::isnan(wanted) && std::isnan(actual.get(i))))
        continue;
      ASSERT_NEAR(actual.get(i), wanted, bound(x.get(i), std::abs(wanted)))
          << name_of(op) << " of " << x.get(i) << " on " << options.machine.name;
    }
  }
}

TEST(Numerics, FunctionsKeepTheirErrorBound) {
  const HostTensor x = floats_of_every_size();
  const auto bound = [](double, double exact) { return (4e-7 * exact) + 2e-38; };
  for (const Op op :
       {Op::exp, Op::expm1, Op::log, Op::log1p, Op::tanh, Op::sigmoid, Op::erf, Op::sin, Op::cos, Op::atan})
    expect_error_below(op, x, bound);
  for (const double second : {2.375, -0.125, -3.0, 70000.0, -0.0}) {
    expect_error_below(Op::pow, x, bound, second);
    expect_error_below(Op::atan2, x, bound, second);
  }
  expect_error_below(Op::normal_cdf, x,
                     [](double at, double exact) { return at < -2.5 ? 1e-8 : 1.5e-6 * exact; });
}

TEST(Numerics, LongSumsLoseNoMoreThanShortOnes) {
  // Added one after another, this many tenths would be wrong by several per cent.
  constexpr int64_t count = 6'000'000;
  for (const Shape& shape : {Shape{count, 1}, Shape{count / 3, 3}, Shape{count / 20, 20}}) {
    Graph graph;
    const Tensor x = add_input(graph, "x", {DType::f32, shape});
    add_output(reduce(x, Reduction::mean, {0}));
    add_output(matmul(x, x, {.transpose_left = true}));
    const HostTensor tenths(DType::f32, evaluate(shape, {}));
    std::ranges::fill(tenths.elements<float>(), 0.1F);
    const std::vector<HostTensor> outputs = run(graph, {tenths});
    EXPECT_NEAR(outputs[0].get(0), 0.1, 1e-5) << to_string(shape);
    EXPECT_NEAR(outputs[1].get(0) / static_cast<double>(tenths.shape()[0]), 0.01, 1e-6) << to_string(shape);
  }
}

TEST(Numerics, NormsOfDataFarFromZeroStayAccurate) {
  Random random(1);
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {5, 300}});
  const Tensor gain = add_input(graph, "gain", {DType::f32, {300}});
  add_output(layer_norm(x, gain, gain, 1e-5));
  const std::vector<HostTensor> arguments = random_arguments(random, graph);
  for (float& element : arguments[0].elements<float>()) element += 1000;
  expect_agreement(graph, arguments, uncached(), 2e-4);
}

TEST(Numerics, NanAndInfinityGoThroughAsInTheInterpreter) {
  Random random(2);
  Graph graph;
  const Tensor x = add_input(graph, "x", {DType::f32, {6, 70}});
  add_output(reduce(x, Reduction::max, {1}));
  add_output(reduce(x, Reduction::min, {0}));
  add_output(softmax(x));
  for (const DType type : {DType::bf16, DType::i32, DType::u8, DType::boolean}) add_output(cast(x, type));
  const std::vector<HostTensor> arguments = random_arguments(random, graph);
  for (const auto& [position, value] :
       {std::pair{3, std::nan("")}, {139, std::nan("")}, {150, infinity}, {222, -infinity}}) {
    arguments[0].set(position, value);
  }
  expect_agreement(graph, arguments, uncached());
}

TEST(Numerics, ARecomputedValueHasTheSameBits) {
  // The gradient of a maximum looks for the equal element, in a copy that the backward pass computes again.
  Random random(4);
  Graph graph;
  const TensorType type{DType::f32, {128, 64}};
  const Tensors x{add_input(graph, "a", type), add_input(graph, "b", type), add_input(graph, "c", type)};
  const Tensor z = elementwise(x, [](const Scalars& e) { return (e[0] * e[1]) + e[2]; });
  Tensor late = reduce(z, Reduction::max, {1}) * add_input(graph, "spread", {DType::f32, {128, 16}});
  add_output(elementwise({x[0], x[1], z}, [](const Scalars& e) { return tanh(e[0] * e[1]) * e[2]; }));
  for (int count = 0; count < 30; ++count) late = softmax(late * full(graph, {}, 0.5));
  for (const Tensor& gradient : gradients(sum(late * late), x)) add_output(gradient);
  expect_agreement(graph, random_arguments(random, graph), uncached());
}

TEST(Numerics, EmptyAxesGiveEmptyResultsAndIdentities) {
  Random random(3);
  Graph graph;
  const Index n = graph.add_symbol({"n", 500});
  const Tensor a = add_input(graph, "a", {DType::f32, {n, 40}});
  add_output(matmul(a, a, {.transpose_left = true}));
  add_output(matmul(a, a, {.transpose_right = true}));
  add_output(reduce(a, Reduction::max, {0}));
  add_output(sum(add_input(graph, "none", {DType::f32, {3, 0}})));
  for (const CompileOptions& options : {uncached(), with_tiny_caches(uncached())}) {
    expect_agreement(graph, random_arguments(random, graph, {0}), options);
  }
}

}  // namespace
}  // namespace vitrail::testing
