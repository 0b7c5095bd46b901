#include "graph/graph.h"

#include <algorithm>
#include <limits>

#include "graph/operator.h"
#include "graph/rewrite.h"
#include "support/error.h"

namespace vitrail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

void add_type(Digest& digest, const TensorType& type) {
  digest.add(type.element).add(type.shape.size());
  for (const Index& size : type.shape) digest.add(digest_of(size));
}

}  // namespace

int64_t byte_count(const TensorType& type, std::span<const int64_t> sizes) {
  return evaluate(product(type.shape) * size_of(type.element), {.symbols = sizes});
}

Combiner Combiner::of(Op op, DType type) {
  double identity = op == Op::multiply || op == Op::logical_and ? 1 : 0;
  if (op == Op::min) identity = infinity;
  if (op == Op::max && !is_unsigned(type)) identity = -infinity;
  const Scalar combined = Scalar::apply(op, {Scalar::argument(0, type), Scalar::argument(1, type)});
  return {{op == Op::bit_and ? Scalar::integer(-1, type) : Scalar::constant(identity, type)},
          {cast(combined, type)}};
}

Combiner Combiner::sum(DType type) { return of(Op::add, type); }
Combiner Combiner::max(DType type) { return of(Op::max, type); }
Combiner Combiner::min(DType type) { return of(Op::min, type); }

bool Combiner::is_sum() const {
  return combine.size() == 1 && identity[0].is_constant(0) &&
         combine[0].digest() == sum(identity[0].type()).combine[0].digest();
}

Index Graph::add_symbol(Symbol symbol) {
  if (symbols_.size() == max_symbols) reject("a graph may have at most {} dynamic sizes", max_symbols);
  symbols_.push_back(std::move(symbol));
  return Index::symbol(static_cast<int>(symbols_.size()) - 1);
}

std::vector<TensorType> Graph::result_types(const Operation& operation) const {
  if (const auto* input = std::get_if<Input>(&operation)) return {input->type};
  if (const auto* scatter = std::get_if<Scatter>(&operation)) return {type(scatter->base)};
  if (const auto* scan = std::get_if<Scan>(&operation)) return {type(scan->operand)};
  if (const auto* sort = std::get_if<Sort>(&operation))
    return {{DType::i64, join(drop_last(type(sort->keys).shape), {sort->count})}};
  if (const auto* external = std::get_if<External>(&operation)) return {external->result};
  std::vector<TensorType> types;
  if (const auto* compute = std::get_if<Compute>(&operation)) {
    const Shape shape(compute->extents.begin(), compute->extents.begin() + compute->rank);
    for (const Scalar& term : compute->terms) types.push_back({term.type(), shape});
    return types;
  }
  // The decomposition is an operator's only definition, so it gives the types too.
  const auto& composite = std::get<Composite>(operation);
  Graph trial = empty_like();
  Tensors operands;
  for (const ValueId operand : composite.operands) operands.push_back(add_input(trial, "", type(operand)));
  for (const Tensor& result : composite.op->decompose(operands)) types.push_back(result.type());
  return types;
}

const std::vector<ValueId>& Graph::add(Operation operation) {
  if (auto* compute = std::get_if<Compute>(&operation)) {
    if (compute->extents.size() > max_axes) reject("an operation may have at most {} axes", max_axes);
    for (Scalar& term : compute->terms) {
      ensure(std::bit_width(term.axes()) <= compute->extents.size(),
             "a term names an axis that the node lacks");
      term = simplify(term, compute->extents);
    }
  }
  std::vector<TensorType> types = result_types(operation);
  if (std::holds_alternative<Input>(operation)) inputs_.push_back(value_count());
  Node& node = nodes_.emplace_back(Node{std::move(operation), {}, label_});
  for (TensorType& type : types) {
    node.results.push_back(value_count());
    values_.push_back({std::move(type), static_cast<int>(nodes_.size()) - 1});
  }
  return node.results;
}

std::vector<int64_t> Graph::typical_sizes() const {
  std::vector<int64_t> sizes(symbols_.size());
  std::ranges::transform(symbols_, sizes.begin(), &Symbol::typical);
  return sizes;
}

Graph Graph::empty_like() const {
  Graph graph;
  graph.symbols_ = symbols_;
  return graph;
}

std::vector<ValueId> operands_of(const Operation& operation) {
  std::vector<ValueId> all;
  if (const auto* compute = std::get_if<Compute>(&operation)) {
    for (const Scalar& load : loads_in(compute->terms)) all.push_back(load.access().value);
  } else if (const auto* scatter = std::get_if<Scatter>(&operation)) {
    all = {scatter->base, scatter->rows, scatter->updates};
  } else if (const auto* scan = std::get_if<Scan>(&operation)) {
    all = {scan->operand};
  } else if (const auto* sort = std::get_if<Sort>(&operation)) {
    all = {sort->keys};
  } else if (const auto* external = std::get_if<External>(&operation)) {
    all = external->operands;
    all.push_back(external->handler);
  } else if (const auto* composite = std::get_if<Composite>(&operation)) {
    all = composite->operands;
  }
  std::vector<ValueId> distinct;
  for (const ValueId value : all) {
    if (std::ranges::count(distinct, value) == 0) distinct.push_back(value);
  }
  return distinct;
}

Operation rename_operands(Operation operation, const std::function<ValueId(ValueId)>& renamed) {
  if (auto* compute = std::get_if<Compute>(&operation)) {
    for (Scalar& term : compute->terms) term = rename_values(term, renamed);
  } else if (auto* scatter = std::get_if<Scatter>(&operation)) {
    *scatter = {renamed(scatter->base), renamed(scatter->rows), renamed(scatter->updates), scatter->combine};
  } else if (auto* scan = std::get_if<Scan>(&operation)) {
    scan->operand = renamed(scan->operand);
  } else if (auto* sort = std::get_if<Sort>(&operation)) {
    sort->keys = renamed(sort->keys);
  } else if (auto* external = std::get_if<External>(&operation)) {
    external->handler = renamed(external->handler);
    std::ranges::transform(external->operands, external->operands.begin(), renamed);
  } else if (auto* composite = std::get_if<Composite>(&operation)) {
    std::ranges::transform(composite->operands, composite->operands.begin(), renamed);
  }
  return operation;
}

Digest digest_of(const Operation& operation) {
  Digest digest;
  digest.add(operation.index());
  if (const auto* input = std::get_if<Input>(&operation)) {
    add_type(digest.add(input->name).add(input->constant.has_value()), input->type);
  } else if (const auto* compute = std::get_if<Compute>(&operation)) {
    add_type(digest.add(compute->rank), {DType::f32, compute->extents});
    for (const Scalar& term : compute->terms) digest.add(term.digest());
    if (compute->packing)
      digest.add(compute->packing->panel).add(compute->packing->group).add(compute->packing->depth_rank);
    if (compute->combiner) {
      for (const Scalar& part : compute->combiner->identity) digest.add(part.digest());
      for (const Scalar& part : compute->combiner->combine) digest.add(part.digest());
    }
  } else if (const auto* scatter = std::get_if<Scatter>(&operation)) {
    digest.add(scatter->base)
        .add(scatter->rows)
        .add(scatter->updates)
        .add(scatter->combine.value_or(Op::load));
  } else if (const auto* scan = std::get_if<Scan>(&operation)) {
    digest.add(scan->operand).add(scan->dim).add(scan->combine);
  } else if (const auto* sort = std::get_if<Sort>(&operation)) {
    digest.add(sort->keys).add(digest_of(sort->count));
  } else if (const auto* external = std::get_if<External>(&operation)) {
    add_type(digest.add(external->handler), external->result);
    for (const ValueId operand : external->operands) digest.add(operand);
  } else {
    const auto& composite = std::get<Composite>(operation);
    digest.add(composite.op->describe());
    for (const ValueId operand : composite.operands) digest.add(operand);
  }
  return digest;
}

Digest digest_of(const Graph& graph) {
  Digest digest;
  for (const Symbol& symbol : graph.symbols()) digest.add(symbol.name).add(symbol.typical);
  for (const Node& node : graph.nodes()) digest.add(digest_of(node.operation)).add(node.label);
  for (const Output& output : graph.outputs()) digest.add(output.value).add(output.overwrites.value_or(-1));
  return digest;
}

std::optional<Scalar> elementwise_definition(const Graph& graph, ValueId value) {
  const Node& node = graph.producer(value);
  const auto* compute = std::get_if<Compute>(&node.operation);
  if (compute == nullptr || compute->combiner) return std::nullopt;
  return compute->terms[value - node.results[0]];
}

}  // namespace vitrail
