#include "ops/autodiff.h"

#include <algorithm>

#include "graph/operator.h"
#include "graph/print.h"
#include "ops/elementwise.h"
#include "support/error.h"

namespace vitrail {
namespace {

std::vector<bool> values_that_vary(const Graph& graph, const Tensors& variables) {
  std::vector<bool> varies(graph.value_count());
  for (const Tensor& variable : variables) varies[variable.id()] = true;
  for (const Node& node : graph.nodes()) {
    if (std::ranges::none_of(operands_of(node.operation), [&](ValueId operand) { return varies[operand]; }))
      continue;
    for (const ValueId result : node.results) varies[result] = is_float(graph.type(result).element);
  }
  return varies;
}

Tensor accumulate(const Tensor& total, const Tensor& share) {
  if (!total) return share;
  Graph& graph = total.graph();
  // Scattering into the total touches a few rows, where adding to it would touch them all.
  if (const auto* scatter = std::get_if<Scatter>(&graph.producer(share.id()).operation)) {
    const auto base = elementwise_definition(graph, scatter->base);
    if (base && base->is_constant(0))
      return add_node(graph, Scatter{total.id(), scatter->rows, scatter->updates})[0];
  }
  return total + share;
}

}  // namespace

Tensors gradients(const Tensor& loss, const Tensors& variables) {
  Graph& graph = loss.graph();
  const std::string outer_label = graph.label();
  const std::vector<bool> varies = values_that_vary(graph, variables);
  Tensors totals(graph.value_count());
  totals[loss.id()] = full(graph, loss.shape(), 1);

  for (int index = graph.producer_index(loss.id()); index >= 0; --index) {
    const Node& node = graph.nodes()[index];
    if (std::ranges::none_of(node.results,
                             [&](ValueId result) { return static_cast<bool>(totals[result]); }) ||
        std::ranges::none_of(operands_of(node.operation), [&](ValueId operand) { return varies[operand]; })) {
      continue;
    }
    const auto* composite = std::get_if<Composite>(&node.operation);
    if (composite == nullptr) reject("a primitive has no gradient rule: {}", to_string(graph, node));

    Backward backward;
    for (const ValueId operand : composite->operands) {
      backward.operands.emplace_back(graph, operand);
      backward.wanted.push_back(varies[operand]);
    }
    for (const ValueId result : node.results) {
      backward.results.emplace_back(graph, result);
      backward.result_gradients.push_back(totals[result]);
    }
    graph.set_label(node.label + " backward");
    const Tensors shares = composite->op->gradient(backward);
    for (std::size_t i = 0; i < shares.size(); ++i) {
      Tensor& total = totals[composite->operands[i]];
      if (shares[i] && backward.wanted[i]) total = accumulate(total, shares[i]);
    }
  }
  graph.set_label(outer_label);

  Tensors results;
  for (const Tensor& variable : variables) {
    results.push_back(totals[variable.id()] ? totals[variable.id()] : full(graph, variable.shape(), 0));
  }
  return results;
}

}  // namespace vitrail
