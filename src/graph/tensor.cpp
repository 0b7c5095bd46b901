#include "graph/tensor.h"

#include <algorithm>

#include "graph/rewrite.h"
#include "support/error.h"

namespace vitrail {
namespace {

Tensor fold_one(Graph& graph, const Shape& shape, const Shape& reduced, Combiner (*make)(DType),
                const TermFunction& term) {
  const int rank = static_cast<int>(shape.size());
  const Scalar element = term(axis_range(0, rank), axis_range(rank, static_cast<int>(reduced.size())));
  const DType type = arithmetic_type(element.type());
  return fold(graph, shape, reduced, make(type),
              [&](const Axes&, const Axes&) { return std::vector{cast(element, type)}; })[0];
}

}  // namespace

Scalar Tensor::at(std::vector<Index> indices, std::vector<Index> valid) const {
  ensure(indices.size() == shape().size(), "a read gives one index for each dimension");
  return Scalar::load({id_, std::move(indices), std::move(valid), {}}, element());
}

Scalar Tensor::broadcast_at(std::span<const Index> indices) const {
  Axes own(indices.end() - rank(), indices.end());
  for (int dim = 0; dim < rank(); ++dim) {
    if (size(dim) == 1) own[dim] = 0;
  }
  return at(std::move(own));
}

Tensors add_node(Graph& graph, Operation operation) {
  Tensors results;
  for (const ValueId id : graph.add(std::move(operation))) results.emplace_back(graph, id);
  return results;
}

Tensor add_input(Graph& graph, std::string name, TensorType type) {
  return add_node(graph, Input{std::move(name), std::move(type), std::nullopt})[0];
}

Tensor add_constant(Graph& graph, std::string name, HostTensor data) {
  TensorType type{data.type(), Shape(data.shape().begin(), data.shape().end())};
  return add_node(graph, Input{std::move(name), std::move(type), std::move(data)})[0];
}

void add_update(const Tensor& input, const Tensor& value) {
  const std::vector<ValueId>& inputs = input.graph().inputs();
  const auto found = std::ranges::lower_bound(inputs, input.id());
  ensure(found != inputs.end() && *found == input.id(), "an update overwrites an input");
  input.graph().add_output({value.id(), static_cast<int>(found - inputs.begin())});
}

void add_check(const Tensor& failed, std::string message) {
  Graph& graph = failed.graph();
  const Tensor any =
      max_over(graph, {}, failed.shape(), [&](const Axes&, const Axes& i) { return failed.at(i); });
  const Tensor verdict = compute(graph, {}, [&](const Axes&) { return less(0, any()); });
  graph.add_output({verdict.id(), std::nullopt, std::move(message)});
}

Tensor compute(Graph& graph, Shape shape, const std::function<Scalar(const Axes&)>& element) {
  const int rank = static_cast<int>(shape.size());
  return add_node(graph, Compute{std::move(shape), rank, {element(axis_range(0, rank))}, std::nullopt})[0];
}

Tensors fold(Graph& graph, const Shape& shape, const Shape& reduced, const Combiner& combiner,
             const std::function<std::vector<Scalar>(const Axes&, const Axes&)>& terms) {
  const int rank = static_cast<int>(shape.size());
  std::vector<Scalar> elements =
      terms(axis_range(0, rank), axis_range(rank, static_cast<int>(reduced.size())));
  if (std::ranges::any_of(reduced, [](const Index& extent) { return extent != 1; })) {
    return add_node(graph, Compute{join(shape, reduced), rank, std::move(elements), combiner});
  }
  Tensors results;
  for (const Scalar& only : elements) {
    results.push_back(compute(
        graph, shape, [&](const Axes& i) { return compose(only, join(i, Axes(reduced.size(), 0))); }));
  }
  return results;
}

Tensor sum_over(Graph& graph, const Shape& shape, const Shape& reduced, const TermFunction& term) {
  return fold_one(graph, shape, reduced, Combiner::sum, term);
}

Tensor max_over(Graph& graph, const Shape& shape, const Shape& reduced, const TermFunction& term) {
  return fold_one(graph, shape, reduced, Combiner::max, term);
}

Axes join(Axes first, std::span<const Index> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace vitrail
