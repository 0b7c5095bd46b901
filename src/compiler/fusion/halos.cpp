#include "compiler/fusion/halos.h"

#include <algorithm>

namespace vitrail {
namespace {

/// What each read inside the group needs along one dimension of a member's results.
std::vector<Reach> needs_of_readers(const TileGraph& group, int member, int dim) {
  std::vector<Reach> needs;
  for (const TileGraph::Tensor& tensor : group.tensors) {
    for (const int m : Bits{tensor.producer == member ? tensor.readers : 0}) {
      const TileGraph::Member& reader = group.members[m];
      for (const Read& read : reader.primitive->reads) {
        if (read.access.value != tensor.value) continue;
        if (read.axis_of_dim[dim] >= 0) needs.push_back(reader.reaches[read.axis_of_dim[dim]]);
        const auto sliding = std::ranges::find(read.sliding, dim, &Read::Sliding::dim);
        if (sliding != read.sliding.end() && passes_tiles(read, *sliding))
          needs.push_back(sliding->reach.after(reader.reaches[sliding->axis]));
      }
    }
  }
  return needs;
}

}  // namespace

Mask add_halos(TileGraph& group) {
  Mask whole = 0;
  Mask seen = 0;
  for (int m = static_cast<int>(group.members.size()) - 1; m >= 0; --m) {
    TileGraph::Member& member = group.members[m];
    const Primitive& primitive = *member.primitive;
    member.reaches.resize(member.axis_of.size());
    for (int own = 0; own < member.axis_of.size(); ++own) {
      const int axis = member.axis_of[own];
      if (axis < 0) continue;
      if (!has(seen, axis)) {
        group.axes[axis].extent = primitive.compute.extents[own];
        group.axes[axis].size = primitive.sizes[own];
        seen |= bit(axis);
      }
      const std::vector<Reach> needs =
          own < primitive.compute.rank ? needs_of_readers(group, m, own) : std::vector<Reach>();
      Reach& reach = member.reaches[own];
      if (!needs.empty()) reach = needs[0];
      for (const Reach& need : needs) {
        if (need.scale != reach.scale) whole |= bit(axis);
        reach = {reach.scale, std::min(reach.low, need.low), std::max(reach.high, need.high)};
      }
      if (reach == Reach{} && primitive.compute.extents[own] == group.axes[axis].extent) continue;
      member.shifted |= bit(own);
      if (needs.empty() || member.escapes) whole |= bit(axis);
    }
  }
  return whole;
}

}  // namespace vitrail
