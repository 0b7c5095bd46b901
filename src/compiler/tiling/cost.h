#pragma once

#include "compiler/tiling/tile_graph.h"

namespace vitrail {

/// The performance model's view of one tiling.
struct Cost {
  double work = 0;       ///< Cycles of arithmetic and of memory traffic, summed over all tasks.
  double cycles = 0;     ///< From the first task's start to the last one's end.
  double footprint = 0;  ///< Bytes that one iteration of the outermost loop touches.
  double tasks = 1;
};

/// Each access is served by the innermost cache that holds all that is touched between two uses of its data.
Cost model_cost(const TileGraph& group, const Tiling& tiling, const Machine& machine);

}  // namespace vitrail
