#pragma once

#include "compiler/tiling/tile_graph.h"

namespace vitrail {

/// Builds a group's tiles from the machine's description, with no timing. It starts from the smallest aligned
/// tile, grows the axis that saves the most work for each byte of footprint, and then evens out the tasks.
Tiling construct_tiling(const TileGraph& group, const Machine& machine);

/// The baseline that construction is measured against: the same small tile along every independent axis.
Tiling fixed_tiling(const TileGraph& group, const Machine& machine);

}  // namespace vitrail
