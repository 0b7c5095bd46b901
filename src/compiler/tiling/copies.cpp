#include "compiler/tiling/copies.h"

#include <algorithm>

#include "compiler/tiling/strides.h"
#include "graph/bounds.h"
#include "graph/rewrite.h"
#include "graph/tensor.h"

namespace vitrail {
namespace {

/// With the entry at `dim` moved to the end.
std::vector<Index> rotated(std::vector<Index> list, int dim) {
  std::rotate(list.begin() + dim, list.begin() + dim + 1, list.end());
  return list;
}

/// The axes of a rotated copy, in the order of the original's dimensions.
Axes unrotated_axes(int rank, int dim) {
  Axes axes = axis_range(0, rank);
  std::rotate(axes.begin() + dim, axes.end() - 1, axes.end());
  return axes;
}

}  // namespace

ValueId Copier::add(Compute copy) {
  const auto [entry, added] = known_.try_emplace(digest_of(copy));
  if (added) entry->second = graph_.add(std::move(copy))[0];
  return entry->second;
}

bool Copier::mark_transposing(Compute& copy) const {
  constexpr int64_t shortest_side = 8;
  const Scalar& term = copy.terms[0];
  const Scalar& load = term.op() == Op::cast ? term.operand(0) : term;
  if (copy.rank < 2 || load.op() != Op::load || !load.operands().empty() || size_of(term.type()) > 4 ||
      term.type() == DType::boolean) {
    return false;
  }
  const auto is_long = [&](int axis) {
    return evaluate(copy.extents[axis], {.symbols = sizes_}) >= shortest_side;
  };
  // Packs move units of 32 bits, and rows must stay dense.
  const int group = 4 / size_of(term.type());
  if (!is_long(copy.rank - 1) || copy.extents.back() % group != 0) return false;
  for (int axis = 0; axis < copy.rank - 1; ++axis) {
    if (is_long(axis) && dense_stride(graph_, load.access(), axis) == Index(1)) copy.packing = {0, group};
  }
  return copy.packing.has_value();
}

Scalar Copier::with_dimension_last(const Scalar& load, int dim, DType type) {
  const Tensor source(graph_, load.access().value);
  Compute copy{rotated(source.shape(), dim), source.rank(), {}};
  copy.terms = {simplify(cast(source.at(unrotated_axes(source.rank(), dim)), type), copy.extents)};
  if (dim != source.rank() - 1) mark_transposing(copy);
  return Scalar::load({add(std::move(copy)), rotated(load.access().indices, dim), load.access().valid}, type);
}

std::optional<Scalar> Copier::padded(const Scalar& load, const Shape& extents, DType type) {
  std::optional<Padded> made = padded_copy(load, extents, type);
  if (!made) return std::nullopt;
  return Scalar::load({add(std::move(made->copy)), made->indices}, type);
}

std::optional<Scalar> Copier::padded_in_groups(const Scalar& load, const Shape& extents, int dim,
                                               const DotInstruction& dot) {
  std::optional<Padded> made = padded_copy(load, extents, dot.broadcast);
  if (!made) return std::nullopt;
  Compute& copy = made->copy;
  copy.extents = rotated(copy.extents, dim);
  copy.terms = {compose(copy.terms[0], unrotated_axes(copy.rank, dim))};
  copy.packing = {0, dot.group};
  return Scalar::load({add(std::move(copy)), rotated(made->indices, dim)}, dot.broadcast);
}

std::optional<Copier::Padded> Copier::padded_copy(const Scalar& load, const Shape& extents,
                                                  DType type) const {
  const Access& access = load.access();
  const Tensor source(graph_, access.value);
  Compute copy{{}, source.rank(), {}};
  Axes from_source;
  Axes from_copy;
  std::vector<Index> valid;
  std::vector<Index> unexplained = access.valid;
  for (int dim = 0; dim < source.rank(); ++dim) {
    const Index& index = access.indices[dim];
    const bool before = std::erase(unexplained, index) > 0;
    const bool after = std::erase(unexplained, source.size(dim) - 1 - index) > 0;
    const Interval range = bounds(index, whole_ranges(extents));
    const Index first = before ? min(range.low, 0) : 0;
    copy.extents.push_back((after ? max(range.high + 1, source.size(dim)) : source.size(dim)) - first);
    from_source.push_back(Index::axis(dim) + first);
    from_copy.push_back(index - first);
    valid.insert(valid.end(), {from_source.back(), source.size(dim) - 1 - from_source.back()});
  }
  if (!unexplained.empty()) return std::nullopt;
  copy.terms = {cast(source.at(from_source, valid), type)};
  return Padded{std::move(copy), std::move(from_copy)};
}

}  // namespace vitrail
