#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Mixed precision: has every matrix product take operands of `type`. Weights, sums and all else stay in f32.
Graph with_product_type(const Graph& graph, DType type);

}  // namespace vitrail
