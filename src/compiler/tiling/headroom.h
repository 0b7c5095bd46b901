#pragma once

#include "graph/graph.h"

namespace vitrail {

/// Tiles for a few dynamic rows serve many rows badly, whereas tiles for many serve few well. So if even the
/// largest product has few, this raises the typical value of the size that counts them.
void add_headroom(Graph& graph);

}  // namespace vitrail
