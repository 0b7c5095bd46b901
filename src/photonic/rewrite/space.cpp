#include "photonic/rewrite/space.h"

#include <algorithm>

#include "graph/rewrite.h"
#include "ops/dimensions.h"
#include "photonic/rewrite/single_precision.h"

namespace vitrail::photonic {
namespace {

std::vector<int> listed(std::initializer_list<Mask> sets) {
  std::vector<int> axes;
  for (const Mask set : sets) {
    for (const int axis : Bits{set}) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

Space::Space(Graph& graph, const Compute& product, int64_t block, bool weight_is_constant)
    : graph_(&graph),
      extents_(product.extents),
      rank_(product.rank),
      factors_{simplify(product.terms[0], extents_), simplify(product.terms[1], extents_), product.terms[2]} {
  Mask parallel = 0;
  for (int axis = 0; axis < rank_; ++axis) parallel |= extents_[axis] != 1 ? bit(axis) : 0;
  rows = parallel & factors_.input.axes() & ~factors_.weight.axes();
  columns = parallel & factors_.weight.axes() & ~factors_.input.axes();
  batch = parallel & ~rows & ~columns;
  choose_order(weight_is_constant);
  cut_depth(block);
}

void Space::choose_order(bool weight_is_constant) {
  // As the layout pass would: a constant is packed, or else a matrix that many dimensions share.
  const bool has_matrix = batch == 0 && std::has_single_bit(rows) != std::has_single_bit(columns);
  if (weight_is_constant || rows == 0 || columns == 0) {
    input_is_vector_ = columns == 0;
  } else {
    input_is_vector_ = has_matrix ? std::has_single_bit(rows) : rows > columns;
  }
}

void Space::cut_depth(int64_t block) {
  int axis = static_cast<int>(extents_.size()) - 1;
  int64_t room = block;
  for (; axis >= rank_ && extents_[axis].is_constant() && extents_[axis].constant_part() <= room; --axis) {
    room /= extents_[axis].constant_part();
    channels |= extents_[axis] != 1 ? bit(axis) : 0;
  }
  blocks = first_bits(axis + 1) & ~first_bits(rank_);
  if (axis >= rank_ && room > 1) split(axis, room);
}

void Space::split(int axis, int64_t inner) {
  const Index extent = extents_[axis];
  const Index term = (Index::axis(axis) * inner) + Index::axis(axis + 1);
  Access cut{.indices = axis_range(0, static_cast<int>(extents_.size()) + 1), .valid = {extent - 1 - term}};
  cut.indices.erase(cut.indices.begin() + axis);
  cut.indices[axis] = term;
  extents_ = spliced(extents_, axis, {ceil_div(extent, Index(inner)), inner});
  channels = (channels & first_bits(axis + 1)) | bit(axis + 1) | ((channels & ~first_bits(axis + 1)) << 1U);
  factors_.live = compose(factors_.live, cut.indices);
  for (Scalar* factor : {&factors_.input, &factors_.weight})
    *factor = simplify(read_through(cut, *factor), extents_);
}

void Space::group_channels(int64_t size, int64_t block) {
  if (channels == 0) return;
  const int axis = last_channel_axis();
  const int64_t extent = extents_[axis].constant_part();
  const int64_t room = block / count(channels & ~bit(axis)).constant_part();
  while (size >= 2 * extent || round_up(extent, size) > room) size /= 2;
  if (size != extent) split(axis, size);
}

Index Space::count(Mask axes) const {
  Index points = 1;
  for (const int axis : Bits{axes}) points *= extents_[axis];
  return points;
}

Index Space::position(std::initializer_list<Mask> sets) const {
  Index number;
  for (const int axis : listed(sets)) number = (number * extents_[axis]) + Index::axis(axis);
  return number;
}

std::vector<Scalar> Space::source_of(const Scalar& factor, Mask axes) const {
  Axes point(extents_.size());
  for (const int axis : Bits{axes}) point[axis] = Index::axis(axis);
  std::vector<Scalar> indices;
  for (const Scalar& load : loads_in({&factor, 1})) {
    for (const Index& index : load.access().indices) indices.push_back(Scalar::index(compose(index, point)));
  }
  return indices;
}

Scalar Space::moved(const Scalar& formula, Mask axes, const Index& number) const {
  Shape shape;
  for (const int axis : Bits{axes}) shape.push_back(extents_[axis]);
  const Axes coordinates = unravel(number, shape);
  Access there{.indices = axis_range(0, static_cast<int>(extents_.size())),
               .valid = within(number, count(axes))};
  auto coordinate = coordinates.begin();
  for (const int axis : Bits{axes}) there.indices[axis] = *coordinate++;
  return simplify(read_through(there, formula), extents_);
}

std::vector<int> Space::in_order(Mask axes) const {
  const Mask broadcast = input_is_vector_ ? columns : rows;
  const Mask vector = input_is_vector_ ? rows : columns;
  if (is_depthwise()) return listed({axes & blocks, axes & rows, axes & channels, axes & batch});
  return listed({axes & batch, axes & blocks, axes & broadcast, axes & channels, axes & vector});
}

Tensor Space::add(const Scalar& formula, const std::vector<int>& kept, Op op, Mask over) {
  Axes own(extents_.size());
  Shape shape;
  Shape reduced;
  const auto take = [&](int axis, Shape& into) {
    own[axis] = Index::axis(static_cast<int>(shape.size() + reduced.size()));
    into.push_back(extents_[axis]);
  };
  for (const int axis : kept) take(axis, shape);
  for (const int axis : in_order(over)) take(axis, reduced);
  // Rounding the terms of an unquantised product would hide from the compiler that it is one.
  const bool is_product = (over & channels) != 0 && formula.op() == Op::multiply;
  const Scalar term = compose(is_product ? formula : in_single_precision(formula), own);
  return vitrail::fold(*graph_, shape, reduced, Combiner::of(op, term.type()),
                       [&](const Axes&, const Axes&) { return std::vector{term}; })[0];
}

Scalar Space::store(const Scalar& formula) {
  return formula.operands().empty() ? formula : fold(Op::add, formula, 0);
}

Scalar Space::fold(Op op, const Scalar& formula, Mask over) {
  const auto [entry, added] = known_.try_emplace(Digest(formula.digest()).add(op).add(over));
  if (!added) return entry->second;
  const std::vector<int> kept = in_order(formula.axes() & ~over);
  Axes indices;
  for (const int axis : kept) indices.push_back(Index::axis(axis));
  return entry->second = add(formula, kept, op, over).at(indices);
}

Scalar Space::mix(const Scalar& formula, const Tensor& matrix) {
  const int axis = last_channel_axis();
  std::vector<int> kept = in_order(formula.axes() & ~bit(axis));
  kept.push_back(axis);
  Axes own(extents_.size());
  Shape shape;
  Axes indices;
  for (const int each : kept) {
    own[each] = Index::axis(static_cast<int>(shape.size()));
    shape.push_back(extents_[each]);
    indices.push_back(Index::axis(each));
  }
  const Tensor sums = sum_over(*graph_, shape, {extents_[axis]}, [&](const Axes& i, const Axes& k) {
    return compose(formula, with_entry(own, axis, k[0])) * matrix(k[0], i.back());
  });
  return sums.at(indices);
}

Tensor Space::flattened(const Scalar& formula, const std::vector<Mask>& sets) {
  Axes own(extents_.size());
  Shape shape;
  for (const Mask set : sets) {
    for (const int axis : Bits{set}) {
      const Index stride = count(set & ~first_bits(axis + 1));
      own[axis] = Index::axis(static_cast<int>(shape.size())) / stride % extents_[axis];
    }
    shape.push_back(count(set));
  }
  return compute(*graph_, shape, [&](const Axes&) { return compose(in_single_precision(formula), own); });
}

Scalar Space::read_flattened(const Tensor& tensor, const std::vector<Mask>& sets) const {
  Axes indices;
  for (const Mask set : sets) indices.push_back(position({set}));
  return tensor.at(indices);
}

Tensor Space::total(const Scalar& formula) {
  return add(select(factors_.live, formula, 0), listed({first_bits(rank_)}), Op::add, blocks);
}

}  // namespace vitrail::photonic
