#pragma once

#include "compiler/tiling/tile_graph.h"

namespace vitrail {

/// Whether tiles pass through a read along this dimension. Lanes run along the last one, so that stays whole.
inline bool passes_tiles(const Read& read, const Read::Sliding& sliding) {
  return sliding.dim + 1 < read.axis_of_dim.size();
}

/// Propagates each axis's tile backwards from the last member that has it, through windows, and records what
/// every member must compute. Returns the axes that cannot be cut that way: their windows disagree, or a
/// result with a halo is needed outside the group.
Mask add_halos(TileGraph& group);

}  // namespace vitrail
