#pragma once

#include "compiler/kernel/kernel.h"
#include "compiler/tiling/tile_graph.h"
#include "runtime/kernel_summary.h"

namespace vitrail {

/// Describes the kernel that was built from a tiled group.
KernelSummary summary_of(const TileGraph& group, const Tiling& tiling, const kernel::Kernel& kernel,
                         const Machine& machine);

}  // namespace vitrail
