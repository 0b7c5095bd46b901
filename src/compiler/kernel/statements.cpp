#include "compiler/kernel/statements.h"

#include <algorithm>
#include <map>

#include "compiler/kernel/cases.h"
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
    const Range range = frame.range(member, own, entered);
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
  return form && info.distinct && std::popcount(info.reduced) == std::popcount(form->depth_axes);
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

bool StatementWriter::same_points(const Member& first, Mask axes, const Member& next) {
  if (!first.distinct || !next.distinct || next.axes != axes) return false;
  for (int own = 0; own < next.axis_of.size(); ++own) {
    if (next.axis_of[own] < 0) continue;
    const auto other = std::ranges::find(first.axis_of, next.axis_of[own]) - first.axis_of.begin();
    if (next.reaches[own] != first.reaches[other] ||
        next.primitive->compute.extents[own] != first.primitive->compute.extents[other]) {
      return false;
    }
  }
  return true;
}

bool StatementWriter::can_join(Mask together, bool totals_given, int member) const {
  const int lead = *Bits{together};
  const Member& first = group_.members[lead];
  const Member& next = group_.members[member];
  const std::optional<ProductForm>& form = first.primitive->product;
  if (next.primitive->kind != Kind::sweep || next.primitive->folds_window ||
      !same_points(first, totals_given ? first.axes & ~first.reduced : first.axes, next) ||
      next.lane_axis() != (form ? first.axis_of[form->column_axis] : first.lane_axis())) {
    return false;
  }
  return std::ranges::all_of(next.primitive->reads, [&](const Read& read) {
    const int producer = group_.tensors[group_.tensor_of(read.access.value)].producer;
    return !has(together, producer) || (read.pointwise && (!group_.members[producer].primitive->reduces() ||
                                                           (totals_given && producer == lead)));
  });
}

Mask StatementWriter::companions(int first, Mask pending, bool totals_given) const {
  // An epilogue is repeated for each register of the tile, so it must be short.
  constexpr double longest_epilogue = 10;
  Mask together = bit(first);
  double cycles = 0;
  for (const int m : Bits{pending & ~first_bits(first + 1)}) {
    const Member& member = group_.members[m];
    if ((member.inputs & pending & ~together) != 0 || !can_join(together, totals_given, m)) continue;
    if (totals_given) {
      if (member.primitive->reduces() || (member.inputs & together) == 0 ||
          cycles + member.primitive->vector_cycles > longest_epilogue) {
        continue;
      }
      cycles += member.primitive->vector_cycles;
    }
    together |= bit(m);
  }
  return together;
}

bool StatementWriter::completes(int member, Mask entered, Mask filled) const {
  const Member& info = group_.members[member];
  if (info.primitive->folds_window) return true;
  return sets_own_result(member) && !has(filled, member) && (info.reduced & entered) == 0 &&
         frame_.split_dimensions(info).empty();
}

void StatementWriter::compute(Mask members, Mask entered, Mask filled, Block& block) const {
  for (Mask pending = members; pending != 0;) {
    // Plain sweeps wait while other work is ready, so that more of them can share one pass.
    int first = *Bits{pending};
    for (const int m : Bits{pending}) {
      const Primitive& primitive = *group_.members[m].primitive;
      if ((group_.members[m].inputs & pending) != 0 ||
          (primitive.kind == Kind::sweep && !primitive.folds_window))
        continue;
      first = m;
      break;
    }
    const Kind kind = group_.members[first].primitive->kind;
    const bool complete = completes(first, entered, filled);
    const Mask together = complete || kind == Kind::sweep ? companions(first, pending, complete) : bit(first);
    pending &= ~together;
    for (const int m : Bits{complete ? 0 : together & ~filled}) {
      if (group_.members[m].primitive->reduces() && !sets_own_result(m)) initialize(m, entered, block);
    }
    if (kind == Kind::scatter) scatter(first, entered, block);
    if (kind == Kind::scan) block.push_back(scan(first, entered));
    if (kind == Kind::sort) block.push_back(sort(first, entered));
    if (const auto& external = group_.members[first].primitive->external) block.push_back(call(*external));
    if (kind == Kind::sweep && complete) block.push_back(fold(together, entered));
    if (kind == Kind::sweep && !complete)
      std::ranges::move(separate_cases(sweep(together, entered)), std::back_inserter(block));
    if (kind == Kind::pack) block.push_back(pack(first, entered));
    if (kind == Kind::product) block.push_back(product(together, entered, has(filled, first), pending));
  }
}

std::vector<Store> StatementWriter::stores_at(Mask members, const Point& point, bool totals_given) const {
  const int lead = *Bits{members};
  std::vector<Store> stores;
  std::map<int, Scalar> in_registers;  // By buffer.
  for (const int m : Bits{members}) {
    const Member& member = group_.members[m];
    const Point own = m == lead ? point : translate(point, group_.members[lead], member);
    Store store{results_at(m, own), {}, std::nullopt};
    if (totals_given && m == lead) {
      for (const Scalar& target : store.targets)
        store.values.push_back(Scalar::argument(static_cast<int>(store.values.size()), target.type()));
    } else {
      store.combiner = member.primitive->compute.combiner;
      for (const Scalar& term : member.primitive->compute.terms) {
        store.values.push_back(rewrite(at(term, own), [&](const Scalar& x) {
          const auto known = x.op() == Op::load ? in_registers.find(x.access().value) : in_registers.end();
          return known == in_registers.end() ? x : known->second;
        }));
      }
    }
    bool is_needed = store.combiner.has_value();
    for (std::size_t i = 0; i < store.values.size() && !store.combiner; ++i) {
      const int buffer = store.targets[i].access().value;
      // A value has the same bits in a register as it would in memory.
      const Scalar& value = store.values[i];
      const bool might_fuse = value.op() == Op::multiply && is_float(value.type());
      in_registers.emplace(buffer, might_fuse ? Scalar::apply(Op::rounded, {value}) : value);
      const TileGraph::Tensor& tensor = group_.tensors[buffer];
      is_needed |= tensor.stored || !is_subset(tensor.readers, members);
    }
    if (is_needed) stores.push_back(std::move(store));
  }
  return stores;
}

Sweep StatementWriter::sweep(Mask members, Mask entered) const {
  Sweep sweep;
  const Member& first = group_.members[*Bits{members}];
  const Point point = span_axes(sweep, frame_, first, static_cast<int>(first.axis_of.size()), entered);
  sweep.stores = stores_at(members, point, false);
  return sweep;
}

Statement StatementWriter::fold(Mask members, Mask entered) const {
  const Member& info = group_.members[*Bits{members}];
  const Compute& compute = info.primitive->compute;
  Fold fold{.combiner = *compute.combiner};
  Point point = span_axes(fold.points, frame_, info, compute.rank, entered);
  for (int own = 0; own < point.size(); ++own) {
    if (info.axis_of[own] < 0) continue;
    if (own < compute.rank) {
      fold.room.push_back(compute.extents[own] - 1 - point[own]);
    } else {
      point[own] = Index::axis(static_cast<int>(fold.points.extents.size() + fold.taps.size()));
      fold.taps.push_back(compute.extents[own].constant_part());
    }
  }
  for (const Scalar& term : compute.terms) fold.terms.push_back(at(term, point));
  for (const Index& condition : info.primitive->support) fold.support.push_back(compose(condition, point));
  if (compute.combiner->is_sum()) {
    const Scalar& term = fold.terms[0];
    for (const Scalar& factor : term.op() == Op::multiply ? term.operands() : std::vector{term}) {
      const std::vector<Index> valid = without_widening(factor).access().valid;
      fold.support.insert(fold.support.end(), valid.begin(), valid.end());
    }
  }
  fold.points.stores = stores_at(members, point, true);
  return {std::move(fold)};
}

Statement StatementWriter::over_other_axes(const Member& member, const std::vector<int>& inner, Mask entered,
                                           const Maker& make) const {
  Point point;
  std::vector<Level> levels;
  for (int own = 0; own < member.axis_of.size(); ++own) {
    const Range range = frame_.range(member, own, entered);
    const auto position = std::ranges::find(inner, own) - inner.begin();
    if (position < inner.size()) {
      point.push_back(range.origin + Index::axis(static_cast<int>(position)));
    } else if (range.extent.size == 1) {
      point.push_back(range.origin);
    } else {
      levels.push_back({frame_.counter(static_cast<int>(tiling_.loops.size() + levels.size())),
                        range.extent.size, frame_.typical(range.extent.size)});
      point.push_back(range.origin + Index::counter(levels.back().counter));
    }
  }
  Statement statement = make(point, levels);
  for (; !levels.empty(); levels.pop_back()) {
    Loop loop{levels.back().counter, levels.back().trips, {}};
    loop.body.push_back(std::move(statement));
    statement = {std::move(loop)};
  }
  return statement;
}

Statement StatementWriter::pack(int member, Mask entered) const {
  const Member& info = group_.members[member];
  const Primitive& primitive = *info.primitive;
  const Compute& compute = primitive.compute;
  const int last = compute.rank - 1;
  const bool in_panels = compute.packing->panel > 0;
  const int depth = in_panels ? last - 1 : last;
  int width = in_panels ? last : last - 1;
  if (!in_panels && primitive.transposes()) width = primitive.lane_axis;
  return over_other_axes(info, {depth, width}, entered, [&](const Point& point, const std::vector<Level>&) {
    return Statement{Pack{frame_.range(info, depth, entered).extent,
                          frame_.range(info, width, entered).extent, at(compute.terms[0], point),
                          primitive.lane_axis == depth ? Pack::depth_axis : Pack::width_axis,
                          results_at(member, point)[0].access(), *compute.packing}};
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
  return over_other_axes(
      info, {compute.rank - 1, compute.rank}, entered, [&](Point point, const std::vector<Level>&) {
        point[compute.rank - 1] = point[compute.rank] = 0;
        return Statement{Order{at(compute.terms[0], point).access(), results_at(member, point)[0].access(),
                               compute.extents[compute.rank], compute.extents[compute.rank - 1]}};
      });
}

Statement StatementWriter::call(const External& external) const {
  Call call{{group_.tensor_of(external.handler)}};
  for (const ValueId operand : external.operands) call.buffers.push_back(group_.tensor_of(operand));
  // It is its group's only member, so its result is the last tensor.
  call.buffers.push_back(static_cast<int>(group_.tensors.size()) - 1);
  return {std::move(call)};
}

}  // namespace vitrail::kernel
