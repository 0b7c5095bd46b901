#pragma once

#include "compiler/tiling/tile_graph.h"
#include "runtime/kernel_summary.h"

namespace vitrail {

KernelSummary summary_of(const TileGraph& group, const Tiling& tiling, const Machine& machine);

}  // namespace vitrail
