#pragma once

#include "compiler/tiling/tile_graph.h"

namespace vitrail {

/// Propagates tiles through the index maps of `nodes`, which are sorted. An edge that reads a dimension with
/// one plain axis joins the two axes, and so does a window, which gives the producer a halo; any other edge
/// needs that dimension whole. Empty if they cannot be one kernel.
std::optional<TileGraph> propagate_tiles(const PrimitiveGraph& source, std::span<const int> nodes,
                                         const Machine& machine);

/// Equal for groups with equal tile graphs and kernels, such as the same part of two layers.
Digest group_form(const PrimitiveGraph& source, std::span<const int> nodes);

}  // namespace vitrail
