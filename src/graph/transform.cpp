#include "graph/transform.h"

#include <algorithm>
#include <numeric>

#include "graph/operator.h"

namespace vitrail {
namespace {

std::vector<bool> live_nodes(const Graph& graph) {
  std::vector<bool> live(graph.nodes().size());
  for (const Output& output : graph.outputs()) live[graph.producer_index(output.value)] = true;
  for (std::size_t node = live.size(); node-- > 0;) {
    if (!live[node]) continue;
    for (const ValueId operand : operands_of(graph.nodes()[node].operation))
      live[graph.producer_index(operand)] = true;
  }
  return live;
}

bool is_input(const Node& node) { return std::holds_alternative<Input>(node.operation); }

/// `order` has each node's position, producers before their users.
Graph transform_in_order(const Graph& source, const std::vector<std::size_t>& order, const NodeRule& rule) {
  Graph target = source.empty_like();
  const std::vector<bool> live = live_nodes(source);
  std::vector<ValueId> renamed(source.value_count(), -1);
  for (const std::size_t index : order) {
    const Node& node = source.nodes()[index];
    if (!live[index] && !is_input(node)) continue;
    target.set_label(node.label);
    Operation operation = rename_operands(node.operation, [&](ValueId value) { return renamed[value]; });
    const std::vector<ValueId> results =
        is_input(node) ? target.add(std::move(operation)) : rule(target, node, std::move(operation));
    for (std::size_t result = 0; result < results.size(); ++result)
      renamed[node.results[result]] = results[result];
  }
  for (const Output& output : source.outputs())
    target.add_output({renamed[output.value], output.overwrites, output.failure});
  return target;
}

std::vector<std::size_t> node_positions(const Graph& graph) {
  std::vector<std::size_t> positions(graph.nodes().size());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

std::vector<ValueId> copy_node(Graph& target, const Node& /*original*/, Operation operation) {
  return target.add(std::move(operation));
}

}  // namespace

Graph transform(const Graph& source, const NodeRule& rule) {
  return transform_in_order(source, node_positions(source), rule);
}

Graph without_dead_nodes(const Graph& graph) { return transform(graph, copy_node); }

Graph with_inputs_first(const Graph& graph) {
  std::vector<std::size_t> order = node_positions(graph);
  std::ranges::stable_partition(order, [&](std::size_t index) { return is_input(graph.nodes()[index]); });
  return transform_in_order(graph, order, copy_node);
}

Graph lower(const Graph& graph) {
  return lower(graph, [](const Composite& composite, const std::string&) { return composite.op; });
}

Graph lower(const Graph& graph, const OperatorRule& standing_for) {
  const auto decomposed = [&](const Node& node) {
    const auto* composite = std::get_if<Composite>(&node.operation);
    return composite == nullptr ? nullptr : standing_for(*composite, node.label);
  };
  const NodeRule once = [&](Graph& target, const Node& original, Operation operation) {
    const std::shared_ptr<const Operator> op = decomposed(original);
    if (!op) return target.add(std::move(operation));
    Tensors operands;
    for (const ValueId operand : std::get<Composite>(operation).operands)
      operands.emplace_back(target, operand);
    std::vector<ValueId> results;
    for (const Tensor& result : op->decompose(operands)) results.push_back(result.id());
    return results;
  };
  Graph lowered = transform(graph, once);
  while (std::ranges::any_of(lowered.nodes(), [&](const Node& node) { return decomposed(node) != nullptr; }))
    lowered = transform(lowered, once);
  return lowered;
}

std::vector<std::vector<int>> users_of_values(const Graph& graph) {
  std::vector<std::vector<int>> users(graph.value_count());
  for (int node = 0; node < graph.nodes().size(); ++node) {
    for (const ValueId operand : operands_of(graph.nodes()[node].operation)) users[operand].push_back(node);
  }
  return users;
}

}  // namespace vitrail
