#include "compiler/kernel/build.h"
#include "compiler/kernel/collapse.h"

#include <algorithm>

#include "compiler/kernel/frame.h"
#include "compiler/kernel/statements.h"

namespace vitrail::kernel {
namespace {

using Member = TileGraph::Member;

/// The part of each of a member's axes that the current tile covers.
std::vector<Interval> tile_of(const Frame& frame, const Member& member, Mask entered) {
  std::vector<Interval> intervals;
  for (int own = 0; own < member.axis_of.size(); ++own) {
    const Range range = frame.range(member, own, entered);
    intervals.push_back({range.origin, range.origin + range.extent.size - 1});
  }
  return intervals;
}

class NestBuilder {
 public:
  NestBuilder(const TileGraph& group, const Tiling& tiling, const Frame& frame, Mask in_place)
      : group_(group), tiling_(tiling), frame_(frame), writer_(group, tiling, frame, in_place) {}

  /// `filled` has the reductions that have been initialised further out.
  void build(Mask members, int level, Mask entered, Mask filled, Block& block) const {
    if (members == 0) return;
    if (level == tiling_.loops.size()) {
      writer_.compute(members, entered, filled, block);
      return;
    }
    const Placement placement = place(group_, members, tiling_.loops[level].axis);
    build(placement.before, level + 1, entered, filled, block);
    if (placement.inside != 0) build_loop(placement.inside, level, entered, filled, block);
    build(placement.after, level + 1, entered, filled, block);
  }

 private:
  void build_loop(Mask members, int level, Mask outside, Mask filled, Block& block) const {
    const int axis = tiling_.loops[level].axis;
    const Mask entered = outside | bit(axis);
    for (const int m : Bits{members & ~filled}) {
      // A product whose first iteration may be skipped cannot rely on it.
      const Member& member = group_.members[m];
      if (!has(member.reduced, axis) || (writer_.sets_own_result(m) && member.primitive->support.empty()))
        continue;
      writer_.initialize(m, outside, block);
      filled |= bit(m);
    }
    Loop loop{frame_.counter(level), frame_.trips(level), {}};
    const Mask sinks = results_leaving(members);
    Guard guard{conditions_for_work(sinks, entered), {}};
    if (guard.conditions.empty()) {
      build(members, level + 1, entered, filled, loop.body);
    } else {
      for (const int m : Bits{sinks & ~filled}) writer_.initialize(m, entered, loop.body);
      build(members, level + 1, entered, filled | sinks, guard.body);
      loop.body.push_back({std::move(guard)});
    }
    block.push_back({std::move(loop)});
  }

  Mask results_leaving(Mask members) const {
    Mask sinks = 0;
    for (const TileGraph::Tensor& tensor : group_.tensors) {
      if (tensor.stored || !is_subset(tensor.readers, members)) sinks |= bit(tensor.producer) & members;
    }
    return sinks;
  }

  /// An iteration can be skipped if only reductions leave it, and its tile is outside the support of them
  /// all.
  std::vector<Index> conditions_for_work(Mask sinks, Mask entered) const {
    std::vector<Index> shared;
    for (const int m : Bits{sinks}) {
      const Member& member = group_.members[m];
      std::vector<Index> own;
      for (const Index& condition : member.primitive->support)
        own.push_back(bounds(condition, tile_of(frame_, member, entered)).high);
      if (m == *Bits{sinks}) shared = own;
      std::erase_if(shared, [&](const Index& condition) {
        return is_nonnegative(condition) || std::ranges::count(own, condition) == 0;
      });
    }
    return shared;
  }

  const TileGraph& group_;
  const Tiling& tiling_;
  const Frame& frame_;
  StatementWriter writer_;
};

std::vector<Interval> region_read(const TileGraph& group, const Frame& frame, int tensor) {
  const Shape& shape = frame.outline().buffers[tensor].shape;
  std::vector<Interval> region;
  for (const int reader : Bits{group.tensors[tensor].readers}) {
    const Member& member = group.members[reader];
    const std::vector<Interval> tile = tile_of(frame, member, 0);
    for (const Read& read : member.primitive->reads) {
      if (read.access.value != group.tensors[tensor].value) continue;
      for (int dim = 0; dim < shape.size(); ++dim) {
        const bool looked_up = std::ranges::count(read.access.lookups, dim) > 0;
        const Interval part =
            looked_up ? Interval{0, shape[dim] - 1} : bounds(read.access.indices[dim], tile);
        if (dim == region.size()) region.push_back(part);
        region[dim] = {min(region[dim].low, part.low), max(region[dim].high, part.high)};
      }
    }
  }
  return region;
}

Argument describe_argument(const TileGraph& group, const Tiling& tiling, const Frame& frame, int tensor) {
  Argument argument{tensor, frame.buffer_bytes(tensor)};
  const int producer = group.tensors[tensor].producer;
  if (producer < 0) {
    argument.region = region_read(group, frame, tensor);
    return argument;
  }
  const Member& member = group.members[producer];
  argument.partial_rank = static_cast<int>(frame.split_dimensions(member).size());
  int next_partial = 0;
  for (const Cut& cut : tiling.tasks) {
    const auto own = static_cast<int>(std::ranges::find(member.axis_of, cut.axis) - member.axis_of.begin());
    argument.written_tiles.push_back(
        has(member.reduced, cut.axis) ? Cut{next_partial++, 1} : Cut{argument.partial_rank + own, cut.tile});
  }
  return argument;
}

}  // namespace

BuiltKernel build_kernel(const PrimitiveGraph& source, const TileGraph& group, const Tiling& tiling,
                         Mask in_place, const Machine& machine) {
  const Frame frame(source, group, tiling, machine);
  BuiltKernel built{frame.outline(), {}};
  NestBuilder(group, tiling, frame, in_place).build(group.all_members(), 0, 0, 0, built.kernel.body);
  collapse_axes(built.kernel, machine.lanes());
  for (int tensor = 0; tensor < group.tensors.size(); ++tensor) {
    if (!built.kernel.buffers[tensor].scratch_offset)
      built.arguments.push_back(describe_argument(group, tiling, frame, tensor));
  }
  return built;
}

}  // namespace vitrail::kernel
