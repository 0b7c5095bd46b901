#include "photonic/file/interpolation.h"

#include <algorithm>
#include <bit>

#include "graph/tensor.h"
#include "ops/functions.h"

namespace vitrail::photonic {
namespace {

using Points = std::span<const std::array<double, 2>>;

/// Up to here, visiting every segment takes less time than the gathers that find one.
constexpr std::size_t most_ramps = 48;

double slope_after(Points points, std::size_t i) {
  return i + 1 < points.size() ? (points[i + 1][1] - points[i][1]) / (points[i + 1][0] - points[i][0]) : 0;
}

/// Each segment adds its slope times the part of it that lies below `x`.
Scalar sum_of_ramps(Points points, const Scalar& x) {
  Scalar sum = Scalar::constant(points[0][1], DType::f32);
  for (std::size_t i = 0; i + 1 < points.size(); ++i) {
    const double start = points[i][0];
    const double slope = slope_after(points, i);
    if (slope != 0) sum = sum + ((clamp(x, start, points[i + 1][0]) - start) * slope);
  }
  return sum;
}

template <class Element>
Tensor list_of(Graph& graph, DType type, int64_t size, const auto& element) {
  const HostTensor list(type, {size});
  for (int64_t i = 0; i < size; ++i) list.elements<Element>()[i] = static_cast<Element>(element(i));
  return add_constant(graph, "table", list);
}

Scalar look_up(const Tensor& list, const Scalar& position) {
  return Scalar::load({.value = list.id(), .indices = {0}, .lookups = {0}}, list.element(), {position});
}

/// An even grid leads to within a few points of `x`, and bisection does the rest.
Scalar segment_of(Graph& graph, Points points, const Tensor& starts, const Scalar& x) {
  const double first = points.front()[0];
  const int64_t cells = 2 * std::ssize(points);
  const double width = (points.back()[0] - first) / static_cast<double>(cells);
  const auto segment_at = [&](int64_t cell) {
    const double edge = first + (width * static_cast<double>(cell));
    return std::ranges::upper_bound(points, edge, {}, [](const auto& point) { return point[0]; }) -
           points.begin() - 1;
  };
  int64_t most_in_cell = 1;
  for (int64_t cell = 0; cell < cells; ++cell)
    most_in_cell = std::max<int64_t>(most_in_cell, segment_at(cell + 1) - segment_at(cell));

  const Scalar cell = minimum(cast((x - first) * (1 / width), DType::i32), static_cast<double>(cells - 1));
  Scalar segment = look_up(list_of<std::int32_t>(graph, DType::i32, cells, segment_at), cell);
  for (auto stride = std::bit_floor(static_cast<std::uint64_t>(most_in_cell)); stride > 0; stride /= 2) {
    const Scalar further =
        minimum(segment + static_cast<double>(stride), static_cast<double>(points.size() - 1));
    segment = select(less(x, look_up(starts, further)), segment, further);
  }
  return segment;
}

}  // namespace

Scalar interpolate(Graph& graph, Points points, const Scalar& x) {
  if (points.size() <= most_ramps) return sum_of_ramps(points, x);
  const auto column = [&](const auto& element) {
    return list_of<float>(graph, DType::f32, std::ssize(points), element);
  };
  const Tensor starts = column([&](int64_t i) { return points[i][0]; });
  const Tensor values = column([&](int64_t i) { return points[i][1]; });
  const Tensor slopes = column([&](int64_t i) { return slope_after(points, i); });
  const Scalar inside = clamp(x, points.front()[0], points.back()[0]);
  const Scalar segment = segment_of(graph, points, starts, inside);
  return look_up(values, segment) + ((inside - look_up(starts, segment)) * look_up(slopes, segment));
}

}  // namespace vitrail::photonic
