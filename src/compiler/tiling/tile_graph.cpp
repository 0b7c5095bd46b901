#include "compiler/tiling/tile_graph.h"

#include <algorithm>

namespace vitrail {

int TileGraph::tensor_of(ValueId value) const {
  const auto found = std::ranges::find(tensors, value, &Tensor::value);
  return found == tensors.end() ? -1 : static_cast<int>(found - tensors.begin());
}

Placement place(const TileGraph& group, Mask members, int axis) {
  Placement placement{.inside = members & group.axes[axis].members};
  for (const int member : Bits{placement.inside}) placement.after |= group.members[member].descendants;
  placement.after &= members & ~placement.inside;
  placement.before = members & ~placement.inside & ~placement.after;
  return placement;
}

Mask shared_loops(const TileGraph& group, std::span<const Cut> loops, Mask members) {
  Mask shared = 0;
  Mask scope = group.all_members();
  for (int level = 0; level < loops.size(); ++level) {
    const Placement placement = place(group, scope, loops[level].axis);
    if (is_subset(members, placement.inside)) {
      shared |= bit(level);
      scope = placement.inside;
    } else if (is_subset(members, placement.before)) {
      scope = placement.before;
    } else if (is_subset(members, placement.after)) {
      scope = placement.after;
    } else {
      break;
    }
  }
  return shared;
}

}  // namespace vitrail
