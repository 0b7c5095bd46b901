#include "compiler/simplify/recompute.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "compiler/simplify/arrangement.h"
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

/// The lengths of the axes with which an index runs once through a dimension, innermost first. Empty if it
/// does anything else.
Shape blocks_of(const Index& index, const Index& size, const Shape& extents) {
  Shape lengths;
  Index covered;
  for (Mask rest = axes_in(index); rest != 0;) {
    int next = -1;
    for (const int axis : Bits{rest}) next = stride_along(index, axis) == product(lengths) ? axis : next;
    if (next < 0) return {};
    covered += Index::axis(next) * product(lengths);
    lengths.push_back(extents[next]);
    rest &= ~bit(next);
  }
  return covered == index && product(lengths) == size ? lengths : Shape();
}

/// Computes a value again, in the blocks in which a reader takes it, so that the two can share tiles. Returns
/// the copy's element.
Scalar add_copy(Graph& graph, const Access& access, const Shape& reader_extents) {
  const Shape shape = graph.type(access.value).shape;
  Arrangement copy(std::get<Compute>(graph.producer(access.value).operation));
  for (int dim = static_cast<int>(shape.size()) - 1; dim >= 0; --dim) {
    const Shape lengths = blocks_of(access.indices[dim], shape[dim], reader_extents);
    for (std::size_t level = 0; level + 1 < lengths.size(); ++level) copy.split(dim, lengths[level]);
  }
  return copy.add_element_to(graph);
}

}  // namespace

Graph recompute_cheap_values(const Graph& graph) {
  const std::vector<int> late = first_late_readers(graph);
  std::unordered_map<ValueId, int> due;  // By the target's values, as is `copies`.
  std::unordered_map<ValueId, Scalar> copies;
  return transform(graph, [&](Graph& target, const Node& original, Operation operation) {
    const auto is_due = [&](ValueId value) {
      const auto found = due.find(value);
      return found != due.end() && graph.producer_index(original.results[0]) >= found->second;
    };
    if (auto* compute = std::get_if<Compute>(&operation)) {
      for (Scalar& term : compute->terms) {
        term = rewrite(term, [&](const Scalar& x) {
          if (x.op() != Op::load || !x.operands().empty() || !is_due(x.access().value)) return x;
          const auto [copy, added] = copies.try_emplace(x.access().value);
          if (added) copy->second = add_copy(target, x.access(), compute->extents);
          return read_through(x.access(), copy->second);
        });
      }
    }
    const std::vector<ValueId>& results = target.add(std::move(operation));
    if (late[original.results[0]] != never) due[results[0]] = late[original.results[0]];
    return results;
  });
}

}  // namespace vitrail
