#pragma once

#include "compiler/tiling/tile_graph.h"

namespace vitrail {

/// Whether a scatter's result may take the memory of its base, if nothing else needs that.
bool can_scatter_in_place(const Graph& graph, const Scatter& scatter);

/// Whether the group still works if its tensor `result` is written over its tensor `operand`.
bool can_overwrite(const PrimitiveGraph& source, const TileGraph& group, int result, int operand);

}  // namespace vitrail
