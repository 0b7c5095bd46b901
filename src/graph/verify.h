#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Throws an InternalError that prints the first node with a wrong type, rank, axis or order of definition.
/// It finds a read outside a tensor where the index has constant strides; the interpreter finds the others.
void verify(const Graph& graph);

}  // namespace vitrail
