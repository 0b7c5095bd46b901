#pragma once

#include "compiler/tiling/tile_graph.h"

namespace vitrail {

/// Whether the group still works if its tensor `result` is written over its tensor `operand`.
bool can_overwrite(const PrimitiveGraph& source, const TileGraph& group, int result, int operand);

}  // namespace vitrail
