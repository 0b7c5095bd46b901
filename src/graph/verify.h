#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Throws an InternalError that prints the first node with a wrong type, rank, axis or order of definition.
/// Reads outside a tensor depend on sizes; the interpreter finds those.
void verify(const Graph& graph);

}  // namespace vitrail
