#include "graph/verify.h"

#include <algorithm>
#include <set>

#include "graph/bounds.h"
#include "graph/print.h"
#include "graph/rewrite.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Each check returns what is wrong, or null.
using Fault = const char*;

Fault check_sizes(const Graph& graph, const Shape& shape) {
  for (const Index& size : shape) {
    if (axes_in(size) != 0) return "a size depends on an axis";
    if (size.is_constant() && size.constant_part() < 0) return "a size is negative";
    if (std::bit_width(variables_in(size, Variable::Kind::symbol)) > graph.symbols().size()) {
      return "a size names an unknown symbol";
    }
  }
  return nullptr;
}

Fault check_load(const Graph& graph, const Scalar& load) {
  const Access& access = load.access();
  const TensorType& type = graph.type(access.value);
  if (load.type() != type.element) return "a load has the wrong element type";
  if (access.indices.size() != type.shape.size()) return "a load has the wrong number of indices";
  const auto is_dimension = [&](int dim) { return dim >= 0 && dim < type.shape.size(); };
  if (access.lookups.size() != load.operands().size() || !std::ranges::all_of(access.lookups, is_dimension)) {
    return "a gather's lookups do not match its dimensions";
  }
  return nullptr;
}

/// Only where that is certain: the bounds of an index with constant strides are exact.
bool reads_outside(const Graph& graph, const Access& access, const Shape& extents) {
  if (!access.valid.empty() || !access.lookups.empty() || product(extents) == 0) return false;
  for (std::size_t dim = 0; dim < access.indices.size(); ++dim) {
    const Index& index = access.indices[dim];
    if (!has_constant_strides(index)) continue;
    const Interval range = bounds(index, whole_ranges(extents));
    if (is_nonnegative(-1 - range.low) || is_nonnegative(range.high - graph.type(access.value).shape[dim]))
      return true;
  }
  return false;
}

Fault check_combiner(const Combiner& combiner, const std::vector<Scalar>& terms) {
  const std::size_t count = terms.size();
  if (combiner.identity.size() != count || combiner.combine.size() != count)
    return "the combiner has the wrong size";
  for (std::size_t i = 0; i < count; ++i) {
    if (combiner.identity[i].op() != Op::constant) return "an identity is not a constant";
    if (combiner.identity[i].type() != terms[i].type() || combiner.combine[i].type() != terms[i].type()) {
      return "the combiner has the wrong type";
    }
  }
  for (const Scalar& part : subexpressions(combiner.combine)) {
    if (part.op() == Op::load || part.axes() != 0) return "the combiner reads more than its arguments";
    if (part.op() == Op::argument &&
        (part.position() >= 2 * count || part.type() != terms[part.position() % count].type())) {
      return "the combiner reads an argument that it is not given";
    }
  }
  return nullptr;
}

Fault check_compute(const Graph& graph, const Compute& compute) {
  if (const Fault fault = check_sizes(graph, compute.extents)) return fault;
  if (compute.combiner.has_value() != (compute.rank < compute.extents.size())) {
    return "a combiner and reduction axes go together";
  }
  if (!compute.combiner && compute.terms.size() != 1) return "only a reduction has several results";
  for (const Scalar& part : subexpressions(compute.terms)) {
    if (part.op() == Op::argument) return "a term has a free argument";
    if (part.op() != Op::load) continue;
    if (const Fault fault = check_load(graph, part)) return fault;
    if (reads_outside(graph, part.access(), compute.extents)) return "a load reads outside its tensor";
  }
  return compute.combiner ? check_combiner(*compute.combiner, compute.terms) : nullptr;
}

Fault check_scatter(const Graph& graph, const Scatter& scatter) {
  const TensorType& rows = graph.type(scatter.rows);
  TensorType expected = graph.type(scatter.base);
  if (is_float(rows.element) || rows.shape.size() != 1) return "the rows are not a list of integers";
  if (expected.shape.empty()) return "the base has no rows";
  expected.shape[0] = rows.shape[0];
  return graph.type(scatter.updates) == expected ? nullptr : "the updates do not fit the base";
}

Fault check_external(const Graph& graph, const External& external) {
  if (graph.type(external.handler) != TensorType{DType::u64, {}}) return "the handler is not one u64";
  return check_sizes(graph, external.result.shape);
}

Fault check_node(const Graph& graph, const Node& node) {
  for (const ValueId operand : operands_of(node.operation)) {
    if (operand < 0 || operand >= node.results.at(0)) return "an operand is not yet defined";
  }
  if (const auto* input = std::get_if<Input>(&node.operation)) return check_sizes(graph, input->type.shape);
  if (const auto* compute = std::get_if<Compute>(&node.operation)) return check_compute(graph, *compute);
  if (const auto* scatter = std::get_if<Scatter>(&node.operation)) return check_scatter(graph, *scatter);
  if (const auto* scan = std::get_if<Scan>(&node.operation))
    return scan->dim >= 0 && scan->dim < graph.type(scan->operand).shape.size()
               ? nullptr
               : "there is no such dimension";
  if (const auto* sort = std::get_if<Sort>(&node.operation))
    return graph.type(sort->keys).element == DType::i64 ? nullptr : "the keys are not i64";
  if (const auto* external = std::get_if<External>(&node.operation)) return check_external(graph, *external);
  return nullptr;
}

}  // namespace

void verify(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    if (const Fault fault = check_node(graph, node)) internal_error("{}: {}", fault, to_string(graph, node));
  }
  std::set<int> overwritten;
  for (const Output& output : graph.outputs()) {
    ensure(output.value >= 0 && output.value < graph.value_count(), "an output is a value of the graph");
    if (!output.overwrites) continue;
    const Input& input = graph.input(*output.overwrites);
    ensure(input.type == graph.type(output.value), "an update has the type of the input that it overwrites");
    ensure(!input.constant && overwritten.insert(*output.overwrites).second,
           "an input is updated at most once");
  }
}

}  // namespace vitrail
