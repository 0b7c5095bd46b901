#include "compiler/tiling/choices.h"

#include <algorithm>

#include "graph/rewrite.h"

namespace vitrail {

Mask enumerated_axes(std::span<const Scalar> terms, std::span<const Index> extents) {
  constexpr int64_t longest = 6;
  constexpr int64_t most_points = 36;
  const std::vector<Scalar> parts = subexpressions(terms);
  Mask found = 0;
  int64_t points = 1;
  for (int axis = 0; axis < extents.size(); ++axis) {
    const int64_t length = extents[axis].is_constant() ? extents[axis].constant_part() : 0;
    if (length < 2 || length > longest || points * length > most_points) continue;
    bool is_enumerated = true;
    for (int64_t point = 1; point < length; ++point) {
      is_enumerated &= std::ranges::any_of(parts, [&](const Scalar& part) {
        return part.op() == Op::inside && part.index() == Index::axis(axis) - point;
      });
    }
    if (!is_enumerated) continue;
    found |= bit(axis);
    points *= length;
  }
  return found;
}

Scalar choose_along(const Index& axis, std::span<const Scalar> choices) {
  Scalar chosen = choices[0];
  for (int64_t point = 1; point < choices.size(); ++point)
    chosen = select(Scalar::inside(axis - point), choices[point], chosen);
  return chosen;
}

}  // namespace vitrail
