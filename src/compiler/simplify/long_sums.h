#pragma once

#include "graph/graph.h"
#include "machine/machine.h"

namespace vitrail {

/// Has each f32 sum of a dynamic number of terms accumulate in f64, unless it is a staged product. No split
/// that is chosen ahead of time could bound its error.
Graph widen_dynamic_sums(const Graph& graph, const Machine& machine);

}  // namespace vitrail
