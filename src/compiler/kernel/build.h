#pragma once

#include "compiler/kernel/kernel.h"
#include "compiler/tiling/tile_graph.h"
#include "graph/bounds.h"

namespace vitrail::kernel {

/// What the scheduler needs to know of one of a kernel's arguments.
struct Argument {
  int tensor = -1;  ///< Of the group.
  Index bytes;
  /// If it is read from outside: the part of each dimension that a task may read, by its coordinates.
  std::vector<Interval> region;
  /// If it is written: for each grid dimension, the buffer's dimension that it cuts, and the tile size there.
  std::vector<Cut> written_tiles;
  /// Leading dimensions that hold one partial result for each task along a split reduction.
  int partial_rank = 0;
};

struct BuiltKernel {
  Kernel kernel;
  std::vector<Argument> arguments;
};

/// Turns a tiled group into a kernel. `in_place` has the members whose result shares its buffer with an
/// operand.
BuiltKernel build_kernel(const PrimitiveGraph& source, const TileGraph& group, const Tiling& tiling,
                         Mask in_place, const Machine& machine);

}  // namespace vitrail::kernel
