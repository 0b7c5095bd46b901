#pragma once

#include <concepts>

#include "graph/graph.h"

namespace vitrail {

/// A handle for building on one value of a graph. The graph outlives it and does not move.
class Tensor {
 public:
  Tensor() = default;
  Tensor(Graph& graph, ValueId id) : graph_(&graph), id_(id) {}

  /// False for an absent tensor, such as a gradient that is known to be zero.
  explicit operator bool() const { return graph_ != nullptr; }
  Graph& graph() const { return *graph_; }
  ValueId id() const { return id_; }
  const TensorType& type() const { return graph_->type(id_); }
  DType element() const { return type().element; }
  const Shape& shape() const { return type().shape; }
  int rank() const { return static_cast<int>(shape().size()); }
  /// A negative dimension counts from the end.
  const Index& size(int dim) const { return shape().at(dim < 0 ? dim + rank() : dim); }

  /// Reads one element, or zero where a condition in `valid` is negative.
  Scalar at(std::vector<Index> indices, std::vector<Index> valid = {}) const;
  template <std::convertible_to<Index>... Indices>
  Scalar operator()(const Indices&... indices) const {
    return at({Index(indices)...});
  }
  /// Reads with the trailing `indices`, and with 0 along each dimension of size 1.
  Scalar broadcast_at(std::span<const Index> indices) const;

 private:
  Graph* graph_ = nullptr;
  ValueId id_ = -1;
};

using Tensors = std::vector<Tensor>;
using Axes = std::vector<Index>;

Tensors add_node(Graph& graph, Operation operation);
Tensor add_input(Graph& graph, std::string name, TensorType type);
Tensor add_constant(Graph& graph, std::string name, HostTensor data);
inline void add_output(const Tensor& value) { value.graph().add_output({value.id(), std::nullopt}); }
/// Has the program write `value` over `input`.
void add_update(const Tensor& input, const Tensor& value);
/// Has a run fail with `message`, as the user's error, if any element of the boolean `failed` is true. The
/// rest of the program still runs. An operator's decomposition cannot call this.
void add_check(const Tensor& failed, std::string message);

Tensor compute(Graph& graph, Shape shape, const std::function<Scalar(const Axes&)>& element);

/// `terms` takes the parallel axes and the reduction axes.
Tensors fold(Graph& graph, const Shape& shape, const Shape& reduced, const Combiner& combiner,
             const std::function<std::vector<Scalar>(const Axes&, const Axes&)>& terms);

using TermFunction = std::function<Scalar(const Axes&, const Axes&)>;
Tensor sum_over(Graph& graph, const Shape& shape, const Shape& reduced, const TermFunction& term);
Tensor max_over(Graph& graph, const Shape& shape, const Shape& reduced, const TermFunction& term);

/// One list after another.
Axes join(Axes first, std::span<const Index> second);
inline Axes join(Axes first, std::initializer_list<Index> second) {
  return join(std::move(first), std::span(second));
}
/// The list without its last `count` entries.
inline Axes drop_last(const Axes& axes, int count = 1) { return {axes.begin(), axes.end() - count}; }

}  // namespace vitrail
