#include "compiler/simplify/arrangement.h"

#include <algorithm>

#include "graph/rewrite.h"
#include "graph/tensor.h"

namespace vitrail {
namespace {

/// Puts `replacement` in the place of `count` entries.
std::vector<Index> spliced(std::vector<Index> list, int first, int count,
                           std::initializer_list<Index> replacement) {
  list.insert(list.erase(list.begin() + first, list.begin() + first + count), replacement);
  return list;
}

/// Calls `split` with the axis and the divisor of each quotient of a single axis, until it returns true.
bool any_quotient(const Index& index, const std::function<bool(int, const Index&)>& split) {
  return std::ranges::any_of(index.terms(), [&](const Index::Term& term) {
    return std::ranges::any_of(term.factors, [&](const Index::Factor& factor) {
      if (!factor.operands) return false;
      const auto& [a, b] = *factor.operands;
      const std::optional<int> axis = a.as_variable(Variable::Kind::axis);
      return (factor.kind == Index::Factor::Kind::quotient && axis && split(*axis, b)) ||
             any_quotient(a, split);
    });
  });
}

}  // namespace

Arrangement::Arrangement(Compute compute)
    : compute_(std::move(compute)),
      shape_(compute_.extents.begin(), compute_.extents.begin() + compute_.rank),
      place_(axis_range(0, compute_.rank)) {}

void Arrangement::reindex(Shape extents, int rank, const std::vector<Index>& old_axes,
                          const std::vector<Index>& new_axes) {
  for (Scalar& term : compute_.terms) term = simplify(compose(term, old_axes), extents);
  std::vector<Index> place;
  for (int axis = 0; axis < rank; ++axis) place.push_back(compose(new_axes[axis], place_));
  place_ = std::move(place);
  compute_.extents = std::move(extents);
  compute_.rank = rank;
}

void Arrangement::split(int axis, const Index& inner) {
  const int count = static_cast<int>(compute_.extents.size());
  const Index first = Index::axis(axis);
  reindex(spliced(compute_.extents, axis, 1, {compute_.extents[axis] / inner, inner}),
          compute_.rank + (axis < compute_.rank ? 1 : 0),
          spliced(axis_range(0, count + 1), axis, 2, {(first * inner) + Index::axis(axis + 1)}),
          spliced(axis_range(0, count), axis, 1, {first / inner, first % inner}));
}

void Arrangement::split_divided_axes(Mask kept,
                                     const std::function<std::vector<Index>(const Compute&)>& indices) {
  const auto try_split = [&](int axis, const Index& inner) {
    if (compute_.extents[axis] % inner != 0 || (axis < compute_.rank && (origins(axis) & kept) != 0))
      return false;
    split(axis, inner);
    return true;
  };
  // Staging adds no axes, but combining partial results may add a few.
  constexpr int most_axes = max_axes - 4;
  while (compute_.extents.size() < most_axes &&
         std::ranges::any_of(indices(compute_),
                             [&](const Index& index) { return any_quotient(index, try_split); })) {
  }
}

void Arrangement::merge(int axis) {
  const int count = static_cast<int>(compute_.extents.size());
  const Index first = Index::axis(axis);
  const Index inner = compute_.extents[axis + 1];
  reindex(spliced(compute_.extents, axis, 2, {compute_.extents[axis] * inner}),
          compute_.rank - (axis < compute_.rank ? 1 : 0),
          spliced(axis_range(0, count - 1), axis, 1, {first / inner, first % inner}),
          spliced(axis_range(0, count), axis, 2, {(first * inner) + Index::axis(axis + 1)}));
}

void Arrangement::permute(const std::vector<int>& order) {
  Shape extents = compute_.extents;
  std::vector<Index> old_axes = axis_range(0, static_cast<int>(extents.size()));
  std::vector<Index> new_axes;
  for (int axis = 0; axis < compute_.rank; ++axis) {
    extents[axis] = compute_.extents[order[axis]];
    old_axes[order[axis]] = Index::axis(axis);
    new_axes.push_back(Index::axis(order[axis]));
  }
  reindex(std::move(extents), compute_.rank, old_axes, new_axes);
}

std::vector<ValueId> Arrangement::add_to(Graph& graph) const {
  std::vector<ValueId> results = graph.add(compute_);
  for (ValueId& result : results) result = view_of({graph, result}).id();
  return results;
}

Tensor Arrangement::view_of(const Tensor& result) const {
  if (place_ == axis_range(0, static_cast<int>(shape_.size()))) return result;
  return vitrail::compute(result.graph(), shape_, [&](const Axes&) { return result.at(place_); });
}

}  // namespace vitrail
