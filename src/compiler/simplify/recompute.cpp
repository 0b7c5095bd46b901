#include "compiler/simplify/recompute.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "graph/rewrite.h"
#include "graph/transform.h"

namespace vitrail {
namespace {

constexpr std::size_t largest_expression = 32;
constexpr int64_t fewest_bytes = 16384;
constexpr int never = std::numeric_limits<int>::max();

/// For each value, the first node that is to read a new copy of it.
std::vector<int> first_late_readers(const Graph& graph) {
  const std::vector<std::vector<int>> users = users_of_values(graph);
  const std::vector<int64_t> sizes = graph.typical_sizes();
  std::vector<int> late(graph.value_count(), never);
  for (ValueId value = 0; value < graph.value_count(); ++value) {
    const std::optional<Scalar> definition = elementwise_definition(graph, value);
    if (!definition || subexpressions(*definition).size() > largest_expression) continue;
    const int64_t bytes = byte_count(graph.type(value), sizes);
    const auto gap =
        std::ranges::adjacent_find(users[value], [](int a, int b) { return b - a > phase_distance; });
    if (gap == users[value].end() || bytes < fewest_bytes) continue;

    const int reader = *std::next(gap);
    const auto is_kept = [&](ValueId operand) {
      return std::holds_alternative<Input>(graph.producer(operand).operation) ||
             8 * byte_count(graph.type(operand), sizes) <= bytes ||
             (users[operand].back() >= reader && late[operand] == never);
    };
    if (std::ranges::all_of(operands_of(graph.producer(value).operation), is_kept)) late[value] = reader;
  }
  // An output is kept in any case.
  for (const Output& output : graph.outputs()) late[output.value] = never;
  return late;
}

}  // namespace

Graph recompute_cheap_values(const Graph& graph) {
  const std::vector<int> late = first_late_readers(graph);
  std::unordered_map<ValueId, int> due;  // By the target's values, as is `copies`.
  std::unordered_map<ValueId, ValueId> copies;
  return transform(graph, [&](Graph& target, const Node& original, Operation operation) {
    const int position = graph.producer_index(original.results[0]);
    operation = rename_operands(std::move(operation), [&](ValueId value) {
      if (const auto found = due.find(value); found == due.end() || position < found->second) return value;
      if (!copies.contains(value)) copies[value] = target.add(target.producer(value).operation)[0];
      return copies[value];
    });
    const std::vector<ValueId>& results = target.add(std::move(operation));
    if (late[original.results[0]] != never) due[results[0]] = late[original.results[0]];
    return results;
  });
}

}  // namespace vitrail
