#include "compiler/kernel/cases.h"

#include <algorithm>

#include "compiler/tiling/choices.h"
#include "graph/rewrite.h"

namespace vitrail::kernel {
namespace {

/// The stores with `position` in the place of an axis, after `change` has had each expression.
std::vector<Store> moved(const Sweep& sweep, int axis, const Index& position,
                         const std::function<Scalar(const Scalar&)>& change = std::identity()) {
  std::vector<Index> point = axis_range(0, static_cast<int>(sweep.extents.size()));
  point[axis] = position;
  std::vector<Store> stores = sweep.stores;
  for (Store& store : stores) {
    for (Scalar& x : store.targets) x = compose(x, point);
    for (Scalar& x : store.values) x = compose(change(x), point);
  }
  return stores;
}

/// Adds a store to those of one point. Two that fold into one place become one.
void add_store(std::vector<Store>& stores, Store store) {
  const auto same = std::ranges::find_if(stores, [&](const Store& other) {
    return store.combiner && other.targets[0].digest() == store.targets[0].digest();
  });
  if (same == stores.end()) {
    stores.push_back(std::move(store));
    return;
  }
  std::vector<Scalar> both = same->values;
  both.insert(both.end(), store.values.begin(), store.values.end());
  for (std::size_t i = 0; i < store.values.size(); ++i)
    same->values[i] = call(store.combiner->combine[i], both);
}

void unroll(Sweep& sweep) {
  Shape extents;
  for (const Extent& extent : sweep.extents) extents.push_back(extent.size);
  for (const int axis : Bits{enumerated_axes(sweep.values(), extents) & ~bit(sweep.lane_axis)}) {
    std::vector<Store> all;
    for (int64_t position = 0; position < extents[axis].constant_part(); ++position) {
      for (Store& store : moved(sweep, axis, position)) add_store(all, std::move(store));
    }
    sweep.stores = std::move(all);
    sweep.extents[axis] = Extent::of(1);
  }
}

/// A condition that holds from a point of an axis on, or only before that point.
struct Threshold {
  Index point;
  bool rises = true;
};

std::optional<Threshold> threshold_of(const Index& condition, int axis) {
  if (axes_in(condition) != bit(axis)) return std::nullopt;
  const std::optional<Index> slope = stride_along(condition, axis);
  if (slope == Index(1)) return Threshold{Index::axis(axis) - condition, true};
  if (slope == Index(-1)) return Threshold{condition + Index::axis(axis) + 1, false};
  return std::nullopt;
}

/// Where the choices between loads change along an axis, in ascending order. Empty if that order is unknown.
std::vector<Index> borders_along(const std::vector<Scalar>& values, int axis) {
  std::vector<Index> borders;
  for (const Scalar& part : subexpressions(values)) {
    if (part.op() != Op::select || part.operand(0).op() != Op::inside) continue;
    const std::optional<Threshold> threshold = threshold_of(part.operand(0).index(), axis);
    if (!threshold || loads_in({&part.operand(1), 1}).empty() || loads_in({&part.operand(2), 1}).empty() ||
        std::ranges::count(borders, threshold->point) > 0) {
      continue;
    }
    const auto is_before = [&](const Index& other) { return is_nonnegative(threshold->point - other); };
    const auto place = std::ranges::find_if_not(borders, is_before);
    if (place != borders.end() && !is_nonnegative(*place - threshold->point)) return {};
    borders.insert(place, threshold->point);
  }
  return borders;
}

/// The part of a sweep between two borders, either of which may be absent.
Sweep piece(const Sweep& sweep, int axis, const Index* low, const Index* high) {
  const auto decide = [&](const Index& condition) -> Index {
    const std::optional<Threshold> threshold = threshold_of(condition, axis);
    if (threshold && low != nullptr && is_nonnegative(*low - threshold->point))
      return threshold->rises ? 0 : -1;
    if (threshold && high != nullptr && is_nonnegative(threshold->point - *high))
      return threshold->rises ? -1 : 0;
    return condition;
  };
  const Index& size = sweep.extents[axis].size;
  const Index start = low == nullptr ? 0 : max(*low, 0);
  Sweep part = sweep;
  part.extents[axis] = Extent::of(max((high == nullptr ? size : min(*high, size)) - start, 0));
  part.stores = moved(sweep, axis, start + Index::axis(axis),
                      [&](const Scalar& x) { return rewrite_conditions(x, decide); });
  return part;
}

}  // namespace

Block separate_cases(Sweep sweep) {
  constexpr std::size_t most_operations = 1000;
  unroll(sweep);
  const std::vector<Scalar> values = sweep.values();
  for (int axis = 0; axis < sweep.extents.size(); ++axis) {
    const std::vector<Index> borders = borders_along(values, axis);
    if (borders.empty() || borders.size() * subexpressions(values).size() > most_operations) continue;
    Block pieces;
    for (std::size_t i = 0; i <= borders.size(); ++i) {
      Sweep part =
          piece(sweep, axis, i == 0 ? nullptr : &borders[i - 1], i == borders.size() ? nullptr : &borders[i]);
      if (part.extents[axis].size != 0) pieces.push_back({std::move(part)});
    }
    return pieces;
  }
  return {{std::move(sweep)}};
}

}  // namespace vitrail::kernel
