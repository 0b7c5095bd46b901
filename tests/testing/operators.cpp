#include "testing/operators.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numeric>

#include "ops/elementwise.h"
#include "ops/reduction.h"
#include "support/error.h"
#include "testing/elements.h"
#include "testing/finite_differences.h"

namespace vitrail::testing {
namespace {

int64_t count_of(const Sizes& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

HostTensor run_on(const std::vector<Literal>& literals, const Build& build) {
  Graph graph;
  Tensors operands;
  std::vector<HostTensor> arguments;
  for (const Literal& literal : literals) {
    const Sizes shape = literal.shape.value_or(Sizes{std::ssize(literal.values)});
    const HostTensor& tensor = arguments.emplace_back(literal.type, shape);
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set(i, literal.values.at(i));
    operands.push_back(add_input(graph, "x", {literal.type, Shape(shape.begin(), shape.end())}));
  }
  graph.set_label("the node");
  add_output(build(operands));
  return run(graph, arguments)[0];
}

/// If `dynamic`, each negative size has a symbol, whose typical value is its magnitude.
Graph graph_of(const std::vector<Sizes>& shapes, const Build& build, DType type, bool dynamic) {
  Graph graph;
  std::map<int64_t, Index> symbols;
  Tensors operands;
  for (const Sizes& sizes : shapes) {
    Shape shape;
    for (const int64_t size : sizes) {
      if (dynamic && size < 0 && !symbols.contains(size)) symbols[size] = graph.add_symbol({"n", -size});
      shape.push_back(symbols.contains(size) ? symbols[size] : std::abs(size));
    }
    operands.push_back(add_input(graph, "x", {type, shape}));
  }
  add_output(build(operands));
  // The result goes before any checks.
  graph.set_outputs({graph.outputs().rbegin(), graph.outputs().rend()});
  return graph;
}

/// A sum in which each element of `y` has a weight of its own.
Tensor weighted_sum(const Tensor& y) {
  return sum(y * compute(y.graph(), y.shape(),
                         [&](const Axes& i) { return sin(real(dot(i, dense_strides(y.shape())) + 1)); }));
}

}  // namespace

Literal counting(const Sizes& shape) {
  std::vector<double> values(count_of(shape));
  std::iota(values.begin(), values.end(), 0);
  return {values, shape};
}

void expect_values(const std::vector<Literal>& operands, const Build& build, const Literal& expected) {
  const HostTensor result = run_on(operands, build);
  std::vector<double> values;
  for (int64_t i = 0; i < result.size(); ++i) values.push_back(result.get(i));
  EXPECT_THAT(values, ::testing::Pointwise(::testing::NanSensitiveDoubleNear(1e-5), expected.values));
  EXPECT_EQ(result.shape(), expected.shape.value_or(result.shape()));
  EXPECT_EQ(name_of(result.type()), name_of(expected.type));
}

void expect_refusal(const std::vector<Literal>& operands, const Build& build, const std::string& message) {
  EXPECT_THAT([&] { run_on(operands, build); },
              ::testing::ThrowsMessage<UserError>(::testing::HasSubstr(message)));
}

double element_at(const HostTensor& tensor, const Sizes& indices) {
  int64_t offset = 0;
  for (std::size_t dim = 0; dim < indices.size(); ++dim) {
    if (indices[dim] < 0 || indices[dim] >= tensor.shape()[dim]) return 0;
    offset = (offset * tensor.shape()[dim]) + indices[dim];
  }
  return tensor.get(offset);
}

void for_each_index(const Sizes& shape, const std::function<void(const Sizes&)>& visit) {
  Sizes indices(shape.size());
  for (int64_t left = count_of(shape); left > 0; --left) {
    visit(indices);
    for (std::size_t dim = shape.size(); dim-- > 0;) {
      indices[dim] = (indices[dim] + 1) % shape[dim];
      if (indices[dim] != 0) break;
    }
  }
}

void expect_reference(const std::vector<Sizes>& shapes, const Build& build,
                      const std::function<double(const std::vector<HostTensor>&, const Sizes&)>& reference) {
  Random random(1);
  const Graph graph = graph_of(shapes, build, DType::f32, false);
  const std::vector<HostTensor> arguments = random_arguments(random, graph);
  const ExactTensor result = interpret(graph, arguments)[0];
  int64_t position = 0;
  for_each_index(result.shape, [&](const Sizes& i) {
    if (::testing::Test::HasFailure()) return;
    EXPECT_NEAR(result.get(position++), reference(arguments, i), 1e-6) << ::testing::PrintToString(i);
  });
}

void expect_sound(const std::vector<Sizes>& shapes, const Build& build, bool differentiable) {
  Random random(2);
  const Graph fixed = graph_of(shapes, build, DType::f32, false);
  const std::vector<HostTensor> arguments = random_arguments(random, fixed);
  expect_agreement(fixed, arguments, uncached());

  const Graph dynamic = graph_of(shapes, build, DType::f32, true);
  expect_close(run(dynamic, arguments)[0], interpret(fixed, arguments)[0], 1e-5);
  if (shapes[0][0] < 0) {
    Sizes sizes = dynamic.typical_sizes();
    sizes[0] = 0;
    expect_agreement(dynamic, random_arguments(random, dynamic, sizes), uncached());
  }

  for (const auto& [type, tolerance] : {std::pair{DType::f64, 1e-12}, {DType::f16, 2e-3}}) {
    SCOPED_TRACE(name_of(type));
    const Graph other = graph_of(shapes, build, type, false);
    if (type == DType::f64) EXPECT_EQ(other.type(other.outputs()[0].value).element, type);
    expect_agreement(other, random_arguments(random, other), uncached(), tolerance);
  }

  if (!differentiable) return;
  for (const bool symbolic : {false, true}) {
    const Graph loss =
        graph_of(shapes, [&](const Tensors& x) { return weighted_sum(build(x)); }, DType::f32, symbolic);
    expect_gradients_match_differences(loss, arguments, random);
    expect_agreement(with_gradients(loss), arguments, uncached(), 2e-5);
  }
}

}  // namespace vitrail::testing
