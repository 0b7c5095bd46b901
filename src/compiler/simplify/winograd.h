#pragma once

#include "compiler/options.h"
#include "graph/graph.h"

namespace vitrail {

/// Rewrites the f32 sums of products that slide a 3 x 3 window over many channels into Winograd's minimal
/// filtering (Lavin and Gray, 2016), which takes fewer multiplications.
///
/// It subtracts operands from one another, so an infinity can become NaN. The result therefore has one more
/// output, a boolean that is true if any of these sums is not finite; the original graph must then run
/// instead. Empty if nothing gains, or if the graph overwrites too much of its inputs to run twice.
std::optional<Graph> with_minimal_filtering(const Graph& graph, Winograd where);

}  // namespace vitrail
