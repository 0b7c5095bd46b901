#include "ops/grid_sample.h"

#include "graph/print.h"
#include "ops/dimensions.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Moves a position that is outside `size` elements to the one that stands for it.
Scalar with_padding(Scalar position, const Scalar& size, GridSettings settings) {
  if (settings.padding == GridPadding::zeros) return position;
  if (settings.padding == GridPadding::reflection) {
    const double low = settings.align_corners ? 0 : -0.5;
    const Scalar span = settings.align_corners ? maximum(size - 1, 1) : size;
    position = low + span - abs(span - remainder(abs(position - low), span * 2));
  }
  return clamp(position, 0, size - 1);
}

}  // namespace

Tensor grid_sample(const Tensor& x, const Tensor& grid, GridSettings settings) {
  const int rank = x.rank() - 2;
  require_floats("a grid", grid);
  if (rank < 1 || grid.rank() != x.rank() || grid.size(0) != x.size(0) || grid.size(-1) != rank)
    reject("cannot sample {} at the grid {}", to_string(x.type()), to_string(grid.type()));
  const bool nearest = settings.interpolation == Interpolation::nearest;
  const int radius = filter_radius(settings.interpolation);
  const Index taps = nearest ? 1 : 2 * radius;

  // For each dimension, as [batch, results..., tap].
  Tensors sources;
  Tensors weights;
  const Shape shape = with_entry(grid.shape(), rank + 1, taps);
  const Axes point = axis_range(0, rank + 2);
  for (int dim = 0; dim < rank; ++dim) {
    const Scalar size = real(x.size(dim + 2), grid.element());
    const Scalar shifted = grid.at(with_entry(point, rank + 1, rank - 1 - dim)) + 1;
    const Scalar at = settings.align_corners ? shifted * 0.5 * (size - 1)
                                             : (Scalar::apply(Op::rounded, {shifted * size}) - 1) * 0.5;
    const Scalar tap = floor(at) + real(point.back() + 1 - radius, grid.element());
    const Scalar source = round(with_padding(nearest ? at : tap, size, settings));
    sources.push_back(
        full(x.graph(), shape, select(is_nan(source), -1, cast(clamp(source, -1, size), DType::i64))));
    if (nearest) continue;
    // The distance comes from the fraction, which stays exact where a far position does not.
    const Scalar distance = abs(real(point.back() + 1 - radius, grid.element()) - (at - floor(at)));
    weights.push_back(full(x.graph(), shape, filter_weight(settings.interpolation, distance, -0.75)));
  }

  const Shape results = join(take_first(x.shape(), 2), drop_first(drop_last(grid.shape())));
  const auto term = [&](const Axes& i, const Axes& tap) {
    Scalars offsets;
    Scalar weight = 1;
    for (int dim = 0; dim < rank; ++dim) {
      const Axes entry = join(spliced(i, 1, {}), {tap[dim]});
      offsets.push_back(sources[dim].at(entry));
      if (!nearest) weight = weight * weights[dim].at(entry);
    }
    const Access access{x.id(), join(take_first(i, 2), Axes(rank, 0)), {}, dimension_range(2, x.rank())};
    const Scalar element = Scalar::load(access, x.element(), offsets);
    return nearest ? element : element * weight;
  };
  return cast(sum_over(x.graph(), results, Shape(rank, taps), term), x.element());
}

Tensor affine_grid(const Tensor& theta, const Shape& sizes, bool align_corners) {
  const int rank = static_cast<int>(sizes.size());
  require_floats("an affine map", theta);
  require_sizes("a grid", sizes);
  if (theta.rank() != 3 || theta.size(1) != rank || theta.size(2) != rank + 1)
    reject("{} are no affine maps of a grid of {}", to_string(theta.type()), to_string(sizes));
  return compute(theta.graph(), join(join({theta.size(0)}, sizes), {rank}), [&](const Axes& i) {
    Scalar total = theta(i[0], i.back(), rank);
    for (int dim = 0; dim < rank; ++dim) {
      const Index span = align_corners ? max(sizes[dim] - 1, 1) : sizes[dim];
      const Scalar coordinate =
          real((i[dim + 1] * 2) + 1 - sizes[dim], theta.element()) / real(span, theta.element());
      total = total + (theta(i[0], i.back(), rank - 1 - dim) * coordinate);
    }
    return cast(total, theta.element());
  });
}

}  // namespace vitrail
