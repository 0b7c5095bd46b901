#include "compiler/kernel/frame.h"

#include <algorithm>
#include <set>

namespace vitrail::kernel {
namespace {

Index piece_count(const Range& whole, int64_t tile) {
  std::set<int64_t> counts;
  for (const int64_t length : whole.extent.cases) counts.insert(ceil_div(length, tile));
  // An empty range still gets one piece, in which its reductions are initialised.
  return max(counts.size() == 1 ? Index(*counts.begin()) : ceil_div(whole.extent.size, Index(tile)), 1);
}

Range piece(const Range& whole, int64_t tile, const Index& position) {
  std::set<int64_t> cases;
  for (const int64_t length : whole.extent.cases) {
    if (length >= tile) cases.insert(tile);
    if (length % tile != 0 || length == 0) cases.insert(length % tile);
  }
  const Index size =
      cases.size() == 1 ? Index(*cases.begin()) : min(whole.extent.size - (position * tile), tile);
  return {whole.origin + (position * tile),
          {size, {cases.begin(), cases.end()}},
          whole.capacity.is_constant() ? min(whole.capacity, tile) : tile};
}

/// What `reach` needs of an axis of `size` for a task's tile. Its counter takes `count` values.
Range with_halo(const Range& tile, const Reach& reach, const Index& size, int counter, const Index& count) {
  const Index start = (tile.origin * reach.scale) + reach.low;
  const Index origin = max(start, 0);
  const Index length = max(min(start + reach.length(tile.extent.size), size) - origin, 0);
  const Index capacity = reach.length(tile.capacity);
  std::set<int64_t> cases;
  if (count.is_constant() && variables_in(length, Variable::Kind::symbol) == 0) {
    std::vector<int64_t> counters(counter + 1);
    for (; counters[counter] < count.constant_part(); ++counters[counter])
      cases.insert(evaluate(length, {.counters = counters}));
  }
  return {origin,
          {cases.size() == 1 ? Index(*cases.begin()) : length, {cases.begin(), cases.end()}},
          cases.empty() ? capacity : Index(*cases.rbegin())};
}

/// Rows start on a cache line, and avoid a pitch that would map a column onto a few cache sets.
Index padded_pitch(const Index& length, int element_bytes, int line_bytes) {
  const int64_t line = line_bytes / element_bytes;
  if (length.is_constant() && length.constant_part() < line) return length;
  const Index pitch = round_up(length, Index(line));
  return pitch.is_constant() && pitch.constant_part() % (16 * line) == 0 ? pitch + line : pitch;
}

}  // namespace

Frame::Frame(const PrimitiveGraph& source, const TileGraph& group, const Tiling& tiling,
             const Machine& machine)
    : group_(group), tiling_(tiling), typical_sizes_(source.graph.typical_sizes()) {
  for (const TileGraph::Axis& axis : group.axes)
    task_ranges_.push_back({0, Extent::of(axis.extent), axis.extent});
  for (const Cut& cut : tiling.tasks) {
    Range& range = task_ranges_[cut.axis];
    const Index coordinate = Index::counter(static_cast<int>(outline_.grid.size()));
    outline_.grid.push_back(piece_count(range, cut.tile));
    range = piece(range, cut.tile, coordinate);
  }
  loop_ranges_ = task_ranges_;
  for (int level = 0; level < tiling.loops.size(); ++level) {
    const Cut& cut = tiling.loops[level];
    loop_ranges_[cut.axis] = piece(task_ranges_[cut.axis], cut.tile, Index::counter(counter(level)));
  }
  for (int tensor = 0; tensor < group.tensors.size(); ++tensor)
    add_buffer(source, tensor, machine.caches[0].line_bytes);
}

Range Frame::range(const TileGraph::Member& member, int own, Mask entered) const {
  const int axis = member.axis_of[own];
  if (axis < 0) return {0, Extent::of(1), 1};
  if (!has(member.shifted, own)) return has(entered, axis) ? loop_ranges_[axis] : task_ranges_[axis];
  const Index& size = member.primitive->compute.extents[own];
  const auto cut = std::ranges::find(tiling_.tasks, axis, &Cut::axis);
  if (cut == tiling_.tasks.end()) return {0, Extent::of(size), size};
  const int dim = static_cast<int>(cut - tiling_.tasks.begin());
  return with_halo(task_ranges_[axis], member.reaches[own], size, dim, outline_.grid[dim]);
}

Index Frame::trips(int level) const {
  return piece_count(task_ranges_[tiling_.loops[level].axis], tiling_.loops[level].tile);
}

double Frame::typical(const Index& count) const {
  const std::vector<int64_t> first(counter(static_cast<int>(tiling_.loops.size())));
  return static_cast<double>(evaluate(count, {.symbols = typical_sizes_, .counters = first}));
}

std::vector<int> Frame::split_dimensions(const TileGraph::Member& member) const {
  std::vector<int> dimensions;
  for (int dim = 0; dim < tiling_.tasks.size(); ++dim) {
    if (has(member.reduced, tiling_.tasks[dim].axis)) dimensions.push_back(dim);
  }
  return dimensions;
}

Mask Frame::loops_around(int tensor) const {
  const TileGraph::Tensor& info = group_.tensors[tensor];
  Mask axes = 0;
  for (const int level : Bits{shared_loops(group_, tiling_.loops, info.accessors())}) {
    // An accumulator outlives the iterations of its reduction, even if nothing reads it afterwards.
    if (has(group_.members[info.producer].reduced, tiling_.loops[level].axis)) break;
    axes |= bit(tiling_.loops[level].axis);
  }
  return axes;
}

void Frame::add_buffer(const PrimitiveGraph& source, int tensor, int line_bytes) {
  const TileGraph::Tensor& info = group_.tensors[tensor];
  const TensorType& type = source.graph.type(info.value);
  Buffer buffer{type.element, type.shape};
  Shape origin(type.shape.size());
  // A tuple's parts are all partial if one is, so they are all kept.
  const std::vector<int> splits =
      info.producer < 0 ? std::vector<int>() : split_dimensions(group_.members[info.producer]);
  for (std::size_t dim = 0; dim < splits.size(); ++dim)
    buffer.shape.insert(buffer.shape.begin() + static_cast<int>(dim), outline_.grid[splits[dim]]);
  const bool in_scratch = !info.stored && splits.empty();

  bool may_pad = in_scratch && !buffer.shape.empty();
  if (in_scratch) {
    const Mask entered = loops_around(tensor);
    for (std::size_t dim = 0; dim < origin.size(); ++dim) {
      const Range part = range(group_.members[info.producer], static_cast<int>(dim), entered);
      origin[dim] = part.origin;
      buffer.shape[dim] = part.capacity;
    }
    // A reshaped read has constant strides only in dense storage.
    for (const int reader : Bits{info.readers}) {
      for (const Read& read : group_.members[reader].primitive->reads)
        may_pad &= read.access.value != info.value || read.affine;
    }
  }

  Shape storage = buffer.shape;
  const std::optional<Packing>& packing =
      source.primitives[source.graph.producer_index(info.value)].compute.packing;
  if (packing && packing->panel > 0) {
    Index& depth = storage[storage.size() - 2];
    depth = round_up(depth, Index(packing->group));
    storage.back() = round_up(storage.back(), Index(packing->panel));
    buffer.strides = dense_strides(storage);
    // All the depth of one panel lies together.
    Index run = 1;
    for (int level = 0; level < packing->depth_rank; ++level) {
      const std::size_t dim = storage.size() - 2 - level;
      buffer.strides[dim] = run * packing->panel;
      run *= storage[dim];
    }
    buffer.strides.back() = run;
  } else {
    if (packing) storage.back() = round_up(storage.back(), Index(packing->group));
    if (may_pad && storage.size() > 1)
      storage.back() = padded_pitch(storage.back(), info.element_bytes, line_bytes);
    buffer.strides = dense_strides(storage);
  }
  elements_.push_back(product(storage));
  if (in_scratch) {
    buffer.scratch_offset = outline_.scratch_bytes;
    outline_.scratch_bytes += round_up(buffer_bytes(tensor), Index(line_bytes));
  }
  origins_.push_back(std::move(origin));
  outline_.buffers.push_back(std::move(buffer));
}

Scalar Frame::locate(const Scalar& load) const {
  Access access = load.access();
  access.value = group_.tensor_of(access.value);
  for (std::size_t dim = 0; dim < access.indices.size(); ++dim)
    access.indices[dim] = access.indices[dim] - origins_[access.value][dim];
  if (const int producer = group_.tensors[access.value].producer; producer >= 0) {
    std::vector<Index> coordinates;
    for (const int dim : split_dimensions(group_.members[producer]))
      coordinates.push_back(Index::counter(dim));
    access.indices.insert(access.indices.begin(), coordinates.begin(), coordinates.end());
  }
  return Scalar::load(std::move(access), load.type(), load.operands());
}

}  // namespace vitrail::kernel
