#pragma once

#include "graph/transform.h"

namespace vitrail {

/// Folds views (reshapes, transposes, slices, widening casts) and constants into the index maps of their
/// readers, and merges nodes that compute the same thing. `add` is given each node that remains.
Graph inline_views(const Graph& graph, const NodeRule& add);

/// Whether an elementwise node with this body is a view or a short formula, which its readers take over.
bool is_free(const Scalar& definition);

/// Fusion at the register level: an elementwise node moves into its only reader, if that reads each element
/// once.
Graph inline_single_uses(const Graph& graph);

/// Copies each output that is an input or an earlier output, so that every output has a node to write it.
Graph separate_outputs(const Graph& graph);

}  // namespace vitrail
