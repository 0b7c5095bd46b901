#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Folds views (reshapes, transposes, slices, widening casts) and constants into the index maps of their
/// readers, and merges nodes that compute the same thing.
Graph inline_views(const Graph& graph);

/// Fusion at the register level: an elementwise node moves into its only reader, if that reads each element
/// once.
Graph inline_single_uses(const Graph& graph);

/// Copies each output that is an input or an earlier output, so that every output has a node to write it.
Graph separate_outputs(const Graph& graph);

}  // namespace vitrail
