#include "graph/transform.h"

#include <algorithm>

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

std::vector<ValueId> decompose_once(Graph& target, const Node& /*original*/, Operation operation) {
  const auto* composite = std::get_if<Composite>(&operation);
  if (composite == nullptr) return target.add(std::move(operation));
  Tensors operands;
  for (const ValueId operand : composite->operands) operands.emplace_back(target, operand);
  std::vector<ValueId> results;
  for (const Tensor& result : composite->op->decompose(operands)) results.push_back(result.id());
  return results;
}

bool has_composites(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(), [](const Node& node) { return std::holds_alternative<Composite>(node.operation); });
}

}  // namespace

Graph transform(const Graph& source, const NodeRule& rule) {
  Graph target = source.empty_like();
  const std::vector<bool> live = live_nodes(source);
  std::vector<ValueId> renamed(source.value_count(), -1);
  for (std::size_t index = 0; index < live.size(); ++index) {
    const Node& node = source.nodes()[index];
    const bool is_input = std::holds_alternative<Input>(node.operation);
    if (!live[index] && !is_input) continue;
    target.set_label(node.label);
    Operation operation = rename_operands(node.operation, [&](ValueId value) { return renamed[value]; });
    const std::vector<ValueId> results =
        is_input ? target.add(std::move(operation)) : rule(target, node, std::move(operation));
    for (std::size_t result = 0; result < results.size(); ++result)
      renamed[node.results[result]] = results[result];
  }
  for (const Output& output : source.outputs())
    target.add_output({renamed[output.value], output.overwrites, output.failure});
  return target;
}

Graph without_dead_nodes(const Graph& graph) {
  return transform(graph, [](Graph& target, const Node&, Operation operation) {
    return target.add(std::move(operation));
  });
}

Graph lower(const Graph& graph) {
  Graph lowered = transform(graph, decompose_once);
  while (has_composites(lowered)) lowered = transform(lowered, decompose_once);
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
