#include "compiler/tiling/strides.h"

#include <algorithm>

#include "graph/rewrite.h"

namespace vitrail {

Index dense_offset(const Graph& graph, const Access& access) {
  return dot(access.indices, dense_strides(graph.type(access.value).shape));
}

std::optional<Index> dense_stride(const Graph& graph, const Access& access, int axis) {
  return stride_along(dense_offset(graph, access), axis);
}

std::optional<std::vector<int64_t>> lane_offsets(const Index& offset, int axis, int width) {
  constexpr int64_t most_vectors = 4;
  Index varying;
  for (const Index::Term& term : offset.terms()) varying += has(axes_in(Index(term)), axis) ? Index(term) : 0;
  const auto at_lane = [&](int lane) {
    return substitute(varying, [&](Variable variable) {
      return variable == Variable{Variable::Kind::axis, axis} ? (Index(variable) * width) + lane : variable;
    });
  };
  const Index first = at_lane(0);
  std::vector<int64_t> offsets{0};
  for (int lane = 1; lane < width; ++lane) {
    const Index distance = at_lane(lane) - first;
    if (!distance.is_constant()) return std::nullopt;
    offsets.push_back(distance.constant_part());
    if (std::abs(offsets.back()) > most_vectors * width) return std::nullopt;
  }
  const auto [lowest, highest] = std::ranges::minmax(offsets);
  return highest - lowest < most_vectors * width ? std::optional(offsets) : std::nullopt;
}

int last_parallel_axis(const Compute& compute) {
  int axis = compute.rank - 1;
  while (axis >= 0 && compute.extents[axis] == 1) --axis;
  return axis;
}

Mask window_axes(const Scalar& expression, int rank) {
  Mask found = 0;
  for (const Scalar& load : loads_in({&expression, 1})) {
    for (const Index& index : load.access().indices) {
      const Mask axes = axes_in(index);
      if ((axes & first_bits(rank)) != 0 && !is_subset(axes, first_bits(rank))) found |= axes;
    }
  }
  return found;
}

}  // namespace vitrail
