#pragma once

#include "graph/graph.h"
#include "testing/agreement.h"

namespace vitrail::testing {

/// A graph of about a dozen operations on awkward sizes. It has one dynamic size, and is well conditioned, so
/// that f32 stays close to the interpreter. With `differentiable` it has only operators, and one scalar
/// output.
Graph random_graph(Random& random, bool differentiable = false);

}  // namespace vitrail::testing
