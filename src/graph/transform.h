#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Adds to `target` whatever stands for `original`, and returns the values for its results. `operation` is
/// the original's, with its operands already renamed to the target's values.
using NodeRule =
    std::function<std::vector<ValueId>(Graph& target, const Node& original, Operation operation)>;

/// Copies a graph node by node through `rule`. Symbols, inputs, outputs and labels carry over.
/// Nodes that no output needs are left out.
Graph transform(const Graph& source, const NodeRule& rule);

Graph without_dead_nodes(const Graph& graph);

/// Replaces every composite with its decomposition, until only primitives remain.
Graph lower(const Graph& graph);

/// The same, but each operator is decomposed as what `standing_for` gives for it, and stays if that is null.
using OperatorRule =
    std::function<std::shared_ptr<const Operator>(const Composite&, const std::string& label)>;
Graph lower(const Graph& graph, const OperatorRule& standing_for);

/// The inputs keep their order. Those that a pass adds to the result then follow them all.
Graph with_inputs_first(const Graph& graph);

/// The nodes that read each value, in order.
std::vector<std::vector<int>> users_of_values(const Graph& graph);

}  // namespace vitrail
