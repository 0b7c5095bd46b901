#include "onnx/folder.h"

#include <algorithm>
#include <set>

#include "graph/transform.h"
#include "support/error.h"

namespace vitrail::onnx {
namespace {

constexpr int64_t most_required_points = 4096;
constexpr int64_t most_optional_points = 64;

bool is_argument(const Node& node) {
  const auto* input = std::get_if<Input>(&node.operation);
  return input != nullptr && !input->constant;
}

/// The node as primitives, with an input for each of its operands.
Graph alone(const Graph& graph, const Node& node, const std::vector<ValueId>& operands) {
  Graph single = graph.empty_like();
  std::unordered_map<ValueId, ValueId> inputs;
  for (const ValueId operand : operands) inputs[operand] = add_input(single, "", graph.type(operand)).id();
  const auto renamed = [&](ValueId operand) { return inputs.at(operand); };
  for (const Tensor& result : add_node(single, rename_operands(node.operation, renamed))) add_output(result);
  return std::holds_alternative<Composite>(node.operation) ? lower(single) : single;
}

}  // namespace

const KnownTensor& Folder::require(const Tensor& value) {
  for (const int index : missing_nodes(value.id(), {})) {
    const Node& node = graph_.nodes()[index];
    std::optional<std::vector<KnownTensor>> results = evaluate(node, most_required_points, assume_);
    if (!results) {
      const auto* input = std::get_if<Input>(&node.operation);
      reject(
          R"(a shape or a choice here depends on the data of "{}", which is too large to know before the run)",
          input != nullptr ? input->name : node.label);
    }
    remember(node, *std::move(results));
  }
  return known_.at(value.id());
}

const KnownTensor* Folder::find(const Tensor& value) {
  const auto is_known = [&](ValueId operand) { return known_.contains(operand); };
  for (const int index : missing_nodes(value.id(), unknown_)) {
    const Node& node = graph_.nodes()[index];
    Assumptions trial(assume_.example_sizes());
    std::optional<std::vector<KnownTensor>> results;
    if (!is_argument(node) && std::ranges::all_of(operands_of(node.operation), is_known))
      results = evaluate(node, most_optional_points, trial);
    if (results && trial.is_empty()) {
      remember(node, *std::move(results));
    } else {
      unknown_.insert(index);
    }
  }
  return is_known(value.id()) ? &known_.at(value.id()) : nullptr;
}

std::set<int> Folder::missing_nodes(ValueId value, const std::unordered_set<int>& left_out) const {
  std::set<int> nodes;
  for (std::vector pending{value}; !pending.empty();) {
    const ValueId next = pending.back();
    pending.pop_back();
    const int node = graph_.producer_index(next);
    if (known_.contains(next) || left_out.contains(node) || !nodes.insert(node).second) continue;
    std::ranges::copy(operands_of(graph_.nodes()[node].operation), std::back_inserter(pending));
  }
  return nodes;
}

bool Folder::is_small(const Graph& graph, const Node& node, int64_t most_points) const {
  const auto fits = [&](const Shape& extents) {
    double points = 1;
    for (const Index& extent : extents) points *= std::max(static_cast<double>(assume_.example(extent)), 1.0);
    return points <= static_cast<double>(most_points);
  };
  if (const auto* compute = std::get_if<Compute>(&node.operation)) return fits(compute->extents);
  return std::ranges::all_of(node.results, [&](ValueId result) { return fits(graph.type(result).shape); });
}

std::optional<std::vector<KnownTensor>> Folder::evaluate(const Node& node, int64_t most_points,
                                                         Assumptions& assume) const {
  if (!is_small(graph_, node, most_points)) return std::nullopt;
  if (const auto* input = std::get_if<Input>(&node.operation)) {
    if (input->constant) return std::vector{KnownTensor::from(ExactTensor::from(*input->constant))};
    if (examples_.empty()) throw NeedsExamples();
    const int position = node.results[0];
    for (const Index& size : input->type.shape) assume.fix(size);
    assume.fix_argument(position, examples_[position]);
    return std::vector{KnownTensor::from(ExactTensor::from(examples_[position]))};
  }
  const std::vector<ValueId> operands = operands_of(node.operation);
  const Graph primitives = alone(graph_, node, operands);
  const auto is_cheap = [&](const Node& part) {
    return std::holds_alternative<Input>(part.operation) || is_small(primitives, part, most_points);
  };
  if (!std::ranges::all_of(primitives.nodes(), is_cheap)) return std::nullopt;
  std::vector<KnownTensor> inputs;
  for (const ValueId operand : operands) inputs.push_back(known_.at(operand));
  return evaluate_known(primitives, inputs, assume);
}

void Folder::remember(const Node& node, std::vector<KnownTensor> results) {
  for (std::size_t i = 0; i < results.size(); ++i) known_[node.results[i]] = std::move(results[i]);
}

}  // namespace vitrail::onnx
