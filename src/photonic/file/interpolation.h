#pragma once

#include <array>

#include "graph/graph.h"

namespace vitrail::photonic {

/// Goes straight from each point to the next, and holds the end values outside them. The points' arguments
/// rise. A long table becomes constants of the graph.
Scalar interpolate(Graph& graph, std::span<const std::array<double, 2>> points, const Scalar& x);

}  // namespace vitrail::photonic
