#include "compiler/kernel/statements.h"

#include <algorithm>
#include <map>

#include "graph/rewrite.h"

namespace vitrail::kernel {
namespace {

using Member = TileGraph::Member;
using Kind = Primitive::Kind;

/// Gives a sweep the first `count` axes of a member, and returns the member's point in it.
std::vector<Index> span_axes(Sweep& sweep, const Frame& frame, const Member& member, int count,
                             Mask entered) {
  std::vector<Index> point(member.axis_of.size());
  for (int own = 0; own < count; ++own) {
    if (member.axis_of[own] < 0) continue;
    const Range& range = frame.range(member.axis_of[own], entered);
    point[own] = range.origin + Index::axis(static_cast<int>(sweep.extents.size()));
    if (own == member.primitive->lane_axis) sweep.lane_axis = static_cast<int>(sweep.extents.size());
    sweep.extents.push_back(range.extent);
  }
  return point;
}

}  // namespace

Scalar StatementWriter::at(const Scalar& expression, const Point& point) const {
  return rewrite(compose(expression, point),
                 [&](const Scalar& x) { return x.op() == Op::load ? frame_.locate(x) : x; });
}

std::vector<Scalar> StatementWriter::results_at(int member, const Point& point) const {
  const Point indices(point.begin(), point.begin() + group_.members[member].primitive->compute.rank);
  std::vector<Scalar> results;
  for (int tensor = 0; tensor < group_.tensors.size(); ++tensor) {
    if (group_.tensors[tensor].producer != member) continue;
    results.push_back(frame_.locate(
        Scalar::load({group_.tensors[tensor].value, indices}, frame_.outline().buffers[tensor].type)));
  }
  return results;
}

bool StatementWriter::sets_own_result(int member) const {
  const Member& info = group_.members[member];
  const std::optional<ProductForm>& form = info.primitive->product;
  return form && info.distinct && info.reduced == bit(info.axis_of[form->depth_axis]);
}

void StatementWriter::initialize(int member, Mask entered, Block& block) const {
  const Member& info = group_.members[member];
  Sweep fill;
  const Point point = span_axes(fill, frame_, info, info.primitive->compute.rank, entered);
  fill.lane_axis = static_cast<int>(fill.extents.size()) - 1;
  fill.stores = {{results_at(member, point), info.primitive->compute.combiner->identity, std::nullopt}};
  block.push_back({std::move(fill)});
}

StatementWriter::Point StatementWriter::translate(const Point& point, const Member& from, const Member& to) {
  Point translated;
  for (const int axis : to.axis_of) {
    translated.push_back(axis < 0 ? 0 : point[std::ranges::find(from.axis_of, axis) - from.axis_of.begin()]);
  }
  return translated;
}

bool StatementWriter::can_join(Mask sweep, int member) const {
  const Member& first = group_.members[*Bits{sweep}];
  const Member& next = group_.members[member];
  if (next.primitive->kind != Kind::sweep || !first.distinct || !next.distinct || next.axes != first.axes ||
      next.lane_axis() != first.lane_axis()) {
    return false;
  }
  return std::ranges::all_of(next.primitive->reads, [&](const Read& read) {
    const int producer = group_.tensors[group_.tensor_of(read.access.value)].producer;
    return !has(sweep, producer) || (read.pointwise && !group_.members[producer].primitive->reduces());
  });
}

void StatementWriter::compute(Mask members, Mask entered, Mask filled, Block& block) const {
  for (Mask pending = members; pending != 0;) {
    // Sweeps wait while other work is ready, so that more of them can share one pass.
    const auto ready = [&](int m) { return (group_.members[m].inputs & pending) == 0; };
    int first = *Bits{pending};
    for (const int m : Bits{pending}) {
      if (!ready(m) || group_.members[m].primitive->kind == Kind::sweep) continue;
      first = m;
      break;
    }
    const Kind kind = group_.members[first].primitive->kind;
    std::vector<int> together{first};
    Mask taken = bit(first);
    pending &= ~taken;
    for (const int m : Bits{kind == Kind::sweep ? pending : 0}) {
      if (!ready(m) || !can_join(taken, m)) continue;
      together.push_back(m);
      taken |= bit(m);
      pending &= ~taken;
    }
    for (const int m : together) {
      if (group_.members[m].primitive->reduces() && !has(filled, m) && !sets_own_result(m))
        initialize(m, entered, block);
    }
    if (kind == Kind::scatter) scatter(first, entered, block);
    if (kind == Kind::scan) block.push_back(scan(first, entered));
    if (kind == Kind::sort) block.push_back(sort(first, entered));
    if (kind == Kind::sweep) block.push_back(sweep(together, entered));
    if (kind == Kind::pack) block.push_back(pack(first, entered));
    if (kind == Kind::product) block.push_back(product(first, entered, has(filled, first), pending));
  }
}

Statement StatementWriter::sweep(const std::vector<int>& members, Mask entered) const {
  Sweep sweep;
  const Member& first = group_.members[members[0]];
  const Point first_point = span_axes(sweep, frame_, first, static_cast<int>(first.axis_of.size()), entered);
  Mask together = 0;
  for (const int m : members) together |= bit(m);

  std::map<int, Scalar> in_registers;  // By buffer.
  for (const int m : members) {
    const Member& member = group_.members[m];
    const Point point = m == members[0] ? first_point : translate(first_point, first, member);
    Store store{results_at(m, point), {}, member.primitive->compute.combiner};
    for (const Scalar& term : member.primitive->compute.terms) {
      store.values.push_back(rewrite(at(term, point), [&](const Scalar& x) {
        const auto known = x.op() == Op::load ? in_registers.find(x.access().value) : in_registers.end();
        return known == in_registers.end() ? x : known->second;
      }));
    }
    const int buffer = store.targets[0].access().value;
    // A value has the same bits in a register as it would in memory.
    const Scalar& value = store.values[0];
    const bool might_fuse = value.op() == Op::multiply && is_float(value.type());
    if (!store.combiner)
      in_registers.emplace(buffer, might_fuse ? Scalar::apply(Op::rounded, {value}) : value);
    const TileGraph::Tensor& tensor = group_.tensors[buffer];
    if (store.combiner || tensor.stored || !is_subset(tensor.readers, together))
      sweep.stores.push_back(std::move(store));
  }
  return {std::move(sweep)};
}

Statement StatementWriter::over_other_axes(const Member& member, const std::vector<int>& inner, Mask entered,
                                           const std::function<Statement(const Point&)>& make) const {
  Point point;
  std::vector<Loop> loops;
  for (int own = 0; own < member.axis_of.size(); ++own) {
    const Range& range = frame_.range(member.axis_of[own], entered);
    const auto position = std::ranges::find(inner, own) - inner.begin();
    if (position < inner.size()) {
      point.push_back(range.origin + Index::axis(static_cast<int>(position)));
    } else if (range.extent.size == 1) {
      point.push_back(range.origin);
    } else {
      loops.push_back(
          {frame_.counter(static_cast<int>(tiling_.loops.size() + loops.size())), range.extent.size, {}});
      point.push_back(range.origin + Index::counter(loops.back().counter));
    }
  }
  Statement statement = make(point);
  for (; !loops.empty(); loops.pop_back()) {
    loops.back().body.push_back(std::move(statement));
    statement = {std::move(loops.back())};
  }
  return statement;
}

Statement StatementWriter::pack(int member, Mask entered) const {
  const Member& info = group_.members[member];
  const Compute& compute = info.primitive->compute;
  const int depth = compute.rank - (compute.packing->panel > 0 ? 2 : 1);
  const int width = compute.rank - (compute.packing->panel > 0 ? 1 : 2);
  return over_other_axes(info, {depth, width}, entered, [&](const Point& point) {
    return Statement{Pack{frame_.range(info.axis_of[depth], entered).extent,
                          frame_.range(info.axis_of[width], entered).extent, at(compute.terms[0], point),
                          info.primitive->lane_axis == depth ? Pack::depth_axis : Pack::width_axis,
                          results_at(member, point)[0].access(), *compute.packing}};
  });
}

std::vector<Access> StatementWriter::upcoming_tiles(int product, const Point& point, Mask later) const {
  const Member& info = group_.members[product];
  const int column = info.axis_of[info.primitive->product->column_axis];
  const Mask tile_axes = bit(info.axis_of[info.primitive->product->row_axis]) | bit(column);
  std::map<int, Access> tiles;  // By buffer.
  for (const TileGraph::Use& use : group_.uses) {
    const Member& user = group_.members[use.member];
    const bool follows = has(later, use.member) && user.primitive->kind == Kind::sweep &&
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

Statement StatementWriter::product(int member, Mask entered, bool filled, Mask later) const {
  const Member& info = group_.members[member];
  const ProductForm& form = *info.primitive->product;
  const auto extent = [&](int own) { return frame_.range(info.axis_of[own], entered).extent; };
  const auto depth_loop =
      std::ranges::find(tiling_.loops, info.axis_of[form.depth_axis], &Cut::axis) - tiling_.loops.begin();
  Index accumulates = 1;
  if (!filled && sets_own_result(member))
    accumulates =
        depth_loop < tiling_.loops.size() ? Index::counter(frame_.counter(static_cast<int>(depth_loop))) : 0;
  return over_other_axes(
      info, {form.row_axis, form.column_axis, form.depth_axis}, entered, [&](const Point& point) {
        return Statement{Product{extent(form.row_axis), extent(form.column_axis), extent(form.depth_axis),
                                 at(form.left, point).access(), at(form.right, point).access(),
                                 results_at(member, point)[0].access(), accumulates, form.dot, form.tile,
                                 upcoming_tiles(member, point, later)}};
      });
}

void StatementWriter::scatter(int member, Mask entered, Block& block) const {
  const Member& info = group_.members[member];
  const Compute& compute = info.primitive->compute;
  if (!has(in_place_, member)) {
    Sweep copy;
    const Point point = span_axes(copy, frame_, info, compute.rank, entered);
    copy.lane_axis = static_cast<int>(copy.extents.size()) - 1;
    copy.stores = {{results_at(member, point), {at(compute.terms[0], point)}, std::nullopt}};
    block.push_back({std::move(copy)});
  }
  // The updates take the place of the rows. Lanes never run along them, as two might hit the same row.
  Member by_update = info;
  std::swap(by_update.axis_of[0], by_update.axis_of[compute.rank]);
  Sweep add;
  Point point = span_axes(add, frame_, by_update, compute.rank, entered);
  std::swap(point[0], point[compute.rank]);
  const Scalar row = results_at(member, point)[0];
  Access target = row.access();
  target.lookups = {0};
  const std::optional<Op>& combine = info.primitive->combine;
  add.stores = {{{Scalar::load(target, row.type(), {at(compute.terms[1], point)})},
                 {at(compute.terms[2], point)},
                 combine ? std::optional(Combiner::of(*combine, row.type())) : std::nullopt}};
  block.push_back({std::move(add)});
}

Statement StatementWriter::scan(int member, Mask entered) const {
  const Member& info = group_.members[member];
  const Primitive& primitive = *info.primitive;
  const int dim = *Bits{primitive.untiled};
  Sweep sweep;
  Point point = span_axes(sweep, frame_, info, primitive.compute.rank, entered);
  const Scalar result = results_at(member, point)[0];
  const Scalar element = at(primitive.compute.terms[0], point);
  point[dim] += -1;
  Access before = results_at(member, point)[0].access();
  before.valid = {point[dim]};
  const Scalar total = Scalar::apply(*primitive.combine, {Scalar::load(before, result.type()), element});
  sweep.stores = {
      {{result}, {select(Scalar::inside(point[dim]), cast(total, result.type()), element)}, std::nullopt}};
  return {std::move(sweep)};
}

Statement StatementWriter::sort(int member, Mask entered) const {
  const Member& info = group_.members[member];
  const Compute& compute = info.primitive->compute;
  return over_other_axes(info, {compute.rank - 1, compute.rank}, entered, [&](Point point) {
    point[compute.rank - 1] = point[compute.rank] = 0;
    return Statement{Order{at(compute.terms[0], point).access(), results_at(member, point)[0].access(),
                           compute.extents[compute.rank], compute.extents[compute.rank - 1]}};
  });
}

}  // namespace vitrail::kernel
