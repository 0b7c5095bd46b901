#pragma once

#include "graph/transform.h"

namespace vitrail {

/// Folds views (reshapes, transposes, slices, widening casts) and constants into the index maps of their
/// readers, and merges nodes that compute the same thing. `add` is given each node that remains.
///
/// A gather cannot read through every view, and a window would lose its constant strides through some. For
/// those, `store` adds a copy of the view, and returns the load that gives the view's element from it.
Graph inline_views(const Graph& graph, const NodeRule& add,
                   const std::function<Scalar(Graph&, ValueId)>& store);

/// Whether an elementwise node with this body is a view or a short formula, which its readers take over.
bool is_free(const Scalar& definition);

/// Fusion at the register level: an elementwise node moves into its only reader, if that reads each element
/// once.
Graph inline_single_uses(const Graph& graph);

/// Copies each output that is an input or an earlier output, so that every output has a node to write it.
Graph separate_outputs(const Graph& graph);

}  // namespace vitrail
