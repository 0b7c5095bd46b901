#include <algorithm>
#include <map>

#include "compiler/kernel/statements.h"

namespace vitrail::kernel {

std::vector<Access> StatementWriter::upcoming_tiles(int product, const Point& point, Mask later) const {
  const TileGraph::Member& info = group_.members[product];
  const int column = info.axis_of[info.primitive->product->column_axis];
  const int row = info.primitive->product->inner_row_axis();
  if (row < 0) return {};
  const Mask tile_axes = bit(info.axis_of[row]) | bit(column);
  std::map<int, Access> tiles;  // By buffer.
  for (const TileGraph::Use& use : group_.uses) {
    const TileGraph::Member& user = group_.members[use.member];
    const bool follows = has(later, use.member) && user.primitive->kind == Primitive::Kind::sweep &&
                         is_subset(user.axes, info.axes & ~info.reduced);
    const bool is_result = use.member == product && use.writes;
    const bool in_memory = !frame_.outline().buffers[use.tensor].scratch_offset;
    if (!(follows || is_result) || !in_memory || use.unit_axis != column || !is_subset(tile_axes, use.axes))
      continue;
    const Point own = translate(point, info, user);
    if (use.writes) tiles.emplace(use.tensor, results_at(use.member, own)[0].access());
    for (const Read& read : user.primitive->reads) {
      if (use.writes || read.access.value != group_.tensors[use.tensor].value || !read.pointwise) continue;
      tiles.emplace(use.tensor, at(Scalar::load(read.access, DType::f32), own).access());
    }
  }
  std::vector<Access> accesses;
  for (auto& [buffer, access] : tiles) accesses.push_back(std::move(access));
  return accesses;
}

Index StatementWriter::accumulates(int member, bool filled) const {
  if (filled || !sets_own_result(member)) return 1;
  Index blocks_done;
  for (int level = 0; level < tiling_.loops.size(); ++level) {
    if (has(group_.members[member].reduced, tiling_.loops[level].axis))
      blocks_done += Index::counter(frame_.counter(level));
  }
  return blocks_done;
}

std::optional<Lookahead> StatementWriter::lookahead(int member, const Access& right, Mask entered,
                                                    const std::vector<Level>& inner) const {
  const Kernel& outline = frame_.outline();
  if (group_.tensors[right.value].producer >= 0) return std::nullopt;
  const TileGraph::Member& info = group_.members[member];
  std::vector<Level> levels;
  for (int dim = 0; dim < outline.grid.size(); ++dim)
    levels.push_back({dim, outline.grid[dim], frame_.typical(outline.grid[dim])});
  for (int level = 0; level < tiling_.loops.size(); ++level) {
    if (has(entered, tiling_.loops[level].axis))
      levels.push_back({frame_.counter(level), frame_.trips(level), frame_.typical(frame_.trips(level))});
  }
  levels.insert(levels.end(), inner.begin(), inner.end());
  double rows = 1;
  for (const int own : Bits{info.primitive->product->row_axes})
    rows *= frame_.typical(frame_.range(info, own, entered).extent.size);
  return look_ahead(compose(outline.offset_of(right), std::vector<Index>(max_axes)), levels, rows);
}

Statement StatementWriter::product(Mask members, Mask entered, bool filled, Mask later) const {
  const int member = *Bits{members};
  const TileGraph::Member& info = group_.members[member];
  const ProductForm& form = *info.primitive->product;
  std::vector<int> axes{form.column_axis};
  for (const int own : Bits{form.row_axes}) axes.push_back(own);
  const int first_depth_axis = static_cast<int>(axes.size());
  axes.insert(axes.end(), form.depth_order.begin(), form.depth_order.end());
  return over_other_axes(info, axes, entered, [&](const Point& point, const std::vector<Level>& levels) {
    Product product{.first_depth_axis = first_depth_axis,
                    .left = at(form.left, point).access(),
                    .right = at(form.right, point).access(),
                    .stores = stores_at(members, point, true),
                    .accumulates = accumulates(member, filled),
                    .dot = form.dot,
                    .tile = form.tile,
                    .upcoming = upcoming_tiles(member, point, later | members)};
    for (const int own : axes) product.extents.push_back(frame_.range(info, own, entered).extent);
    product.lookahead = lookahead(member, product.right, entered, levels);
    return Statement{std::move(product)};
  });
}

}  // namespace vitrail::kernel
