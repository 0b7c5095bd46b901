#pragma once

#include "compiler/kernel/kernel.h"
#include "compiler/tiling/tile_graph.h"

namespace vitrail::kernel {

/// The part of an axis that the current task or iteration covers.
struct Range {
  Index origin;
  Extent extent;
  Index capacity;  ///< The longest that the extent gets.
};

/// Places a tiled group in a kernel: the range of each axis, and the buffer of each tensor.
/// Buffer i holds the group's tensor i. `entered` is always the set of axes whose loops enclose the code in
/// question.
class Frame {
 public:
  Frame(const PrimitiveGraph& source, const TileGraph& group, const Tiling& tiling, const Machine& machine);

  /// A kernel with its grid and buffers, and no body yet.
  const Kernel& outline() const { return outline_; }
  /// Of one of a member's own axes, with its halo.
  Range range(const TileGraph::Member& member, int own, Mask entered) const;
  /// The counter of the loop at this level, or of a loop further in.
  int counter(int level) const { return static_cast<int>(outline_.grid.size()) + level; }
  Index trips(int level) const;
  /// The value of a size or a count in the first task and iteration, at the typical sizes.
  double typical(const Index& count) const;
  Index buffer_bytes(int tensor) const { return elements_[tensor] * group_.tensors[tensor].element_bytes; }
  /// The grid dimensions that cut the member's reduction. Its results have them as leading dimensions.
  std::vector<int> split_dimensions(const TileGraph::Member& member) const;

  /// Turns a load of a value, at its logical indices, into a load of the value's buffer.
  Scalar locate(const Scalar& load) const;

 private:
  void add_buffer(const PrimitiveGraph& source, int tensor, int line_bytes);
  Mask loops_around(int tensor) const;

  const TileGraph& group_;
  const Tiling& tiling_;
  std::vector<int64_t> typical_sizes_;
  Kernel outline_;
  std::vector<Range> task_ranges_;  ///< By axis.
  std::vector<Range> loop_ranges_;
  std::vector<Shape> origins_;  ///< By tensor: the logical indices of its buffer's first element.
  std::vector<Index> elements_;
};

}  // namespace vitrail::kernel
