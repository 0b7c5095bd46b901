#pragma once

#include "graph/graph.h"
#include "machine/machine.h"

namespace vitrail {

/// Gives each node operands that its inner loop can stream, by adding nodes that pack, pad or transpose.
/// Fusion then decides whether such a node joins its reader, joins its producer, or runs alone.
Graph stage_operands(const Graph& graph, const Machine& machine);

}  // namespace vitrail
