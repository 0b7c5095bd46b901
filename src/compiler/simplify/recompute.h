#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Nodes further apart than this belong to different phases of a program, such as a layer's forward and
/// backward pass.
inline constexpr int phase_distance = 24;

/// Save or recompute. A cheap elementwise value that would wait for a later phase is computed again there
/// instead, if all that it reads is kept until then anyway. That costs less than its round trip to main
/// memory.
Graph recompute_cheap_values(const Graph& graph);

}  // namespace vitrail
