#pragma once

#include "graph/graph.h"
#include "machine/machine.h"

namespace vitrail {

/// Inlines views, and chooses how each computed tensor lies in memory, so that vectors run along neighbouring
/// elements and tiles pass from one node to the next. A product puts its weights' axis innermost, which for a
/// convolution is the channels. Other nodes follow their largest operand, through transposes and reshapes.
///
/// An output keeps its elements' order in memory, but may come back with another shape.
Graph choose_layouts(const Graph& graph, const Machine& machine);

}  // namespace vitrail
