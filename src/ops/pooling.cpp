#include "ops/pooling.h"

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// The input elements that each result pools, in the axes of a fold over `shape` and `taps`.
struct Regions {
  Shape shape;
  Shape taps;
  Axes source;
  std::vector<Index> valid;
  Index count;  ///< Of the valid taps.

  int rank() const { return static_cast<int>(taps.size()); }
  Scalar read(const Tensor& x) const { return x.at(source, valid); }

  Tensor fold(Graph& graph, Op op, const Scalar& term) const {
    const DType type = arithmetic_type(term.type());
    const Combiner combiner = Combiner::of(op, type);
    return vitrail::fold(graph, shape, taps, combiner, [&](const Axes&, const Axes&) {
      return std::vector{select(Scalar::inside(valid), cast(term, type), combiner.identity[0])};
    })[0];
  }
};

/// How many taps of the window at `position` are from `low` to below `high`.
Index taps_between(const WindowAxis& axis, const Index& position, const Index& low, const Index& high) {
  const Index start = axis.source(position, 0);
  return min(axis.kernel, ceil_div(high - start, axis.dilation)) -
         max(0, ceil_div(low - start, axis.dilation));
}

Regions windows_of(const Shape& input, const Shape& kernel, const Window& window,
                   AverageSettings settings = {}) {
  const Sliding sliding = slide(input, kernel, window);
  const int rank = static_cast<int>(input.size());
  const Axes source = sliding.source(axis_range(0, rank), axis_range(rank, sliding.rank()));
  Regions regions{sliding.output_shape(), kernel, source, sliding.inside(source), product(kernel)};
  if (settings.divisor != 0) {
    regions.count = settings.divisor;
  } else if (settings.count_padding ? window.ceil_mode : !regions.valid.empty()) {
    regions.count = 1;
    int dim = rank - sliding.rank();
    for (const WindowAxis& axis : sliding.axes) {
      const Index position = Index::axis(dim++);
      regions.count *= settings.count_padding
                           ? taps_between(axis, position, 0 - axis.before, axis.input + axis.after)
                           : taps_between(axis, position, 0, axis.input);
    }
  }
  return regions;
}

Regions adaptive_regions(const Shape& input, const Shape& sizes) {
  const int rank = static_cast<int>(input.size());
  const int first = rank - static_cast<int>(sizes.size());
  if (first < 0) reject("cannot pool {} to {}", to_string(input), to_string(sizes));
  require_sizes("pooling", sizes);
  Regions regions{join(take_first(input, first), sizes), {}, axis_range(0, rank), {}, 1};
  for (int dim = first; dim < rank; ++dim) {
    const Index& n = input[dim];
    const Index& m = regions.shape[dim];
    const Index start = Index::axis(dim) * n / m;
    const Index tap = Index::axis(rank + dim - first);
    regions.source[dim] = start + tap;
    if (n % m == 0) {
      regions.taps.push_back(n / m);
      regions.count *= n / m;
    } else {
      const Index count = ceil_div((Index::axis(dim) + 1) * n, m) - start;
      regions.taps.push_back(min(ceil_div(n, m) + 1, n));
      regions.valid.push_back(count - 1 - tap);
      regions.count *= count;
    }
  }
  return regions;
}

Tensor maxima(const Tensor& x, const Regions& regions) {
  return cast(regions.fold(x.graph(), Op::max, regions.read(x)), x.element());
}

Tensor maximum_indices(const Tensor& x, const Regions& regions, PoolIndexing indexing) {
  const Tensor peaks = maxima(x, regions);
  const Shape plane = take_last(x.shape(), regions.rank());
  const Scalar position = Scalar::index(ravel(take_last(regions.source, regions.rank()), plane));
  const Scalar element = regions.read(x);
  // One maximum finds the last NaN, whose keys are not negative, or else the first peak.
  const Scalar peak_key = select(equal(element, peaks.at(axis_range(0, x.rank()))), -1 - position,
                                 Scalar::constant(-infinity, DType::i64));
  const Tensor keys = regions.fold(x.graph(), Op::max, select(is_nan(element), position, peak_key));
  return compute(x.graph(), regions.shape, [&](const Axes& i) {
    Scalar index = maximum(keys.at(i), -1 - keys.at(i));
    if (indexing == PoolIndexing::whole_column_major) {
      const Shape strides = dense_strides(plane);
      Scalar reversed = Scalar::index(0);
      for (int dim = 0; dim < regions.rank(); ++dim) {
        const Scalar along =
            remainder(quotient(index, Scalar::index(strides[dim])), Scalar::index(plane[dim]));
        reversed = reversed + (along * Scalar::index(product(take_first(plane, dim))));
      }
      index = reversed;
    }
    if (indexing == PoolIndexing::plane) return index;
    return index + Scalar::index(ravel(join(drop_last(i, regions.rank()), Axes(plane.size(), 0)), x.shape()));
  });
}

/// Combines each element of `x` into zeros whose last dimensions have `sizes`. Its index counts within the
/// last `rank` dimensions of those.
Tensor spread(const Tensor& x, const Tensor& indices, const Shape& sizes, int rank, ScatterCombine combine,
              IndexRange range) {
  if (indices.shape() != x.shape() || sizes.size() > x.rank()) {
    reject("cannot unpool {} to {} with the indices {}", to_string(x.type()), to_string(sizes),
           to_string(indices.type()));
  }
  require_sizes("unpooling", sizes);
  const Shape shape = join(drop_last(x.shape(), static_cast<int>(sizes.size())), sizes);
  const auto flat = [&](const Tensor& y) {
    return reshape(y, join(drop_last(y.shape(), rank), {product(take_last(y.shape(), rank))}));
  };
  const Tensor zeros = full(x.graph(), shape, Scalar::constant(0, x.element()));
  return reshape(scatter_elements(flat(zeros), flat(indices), flat(x), -1, combine, range), shape);
}

using RegionsOf = std::function<Regions(const Shape& input)>;

Tensor pool_maxima(std::string description, const Tensor& x, const RegionsOf& regions_of) {
  return apply_definition(
      std::move(description), {x},
      [=](const Tensors& operands) { return Tensors{maxima(operands[0], regions_of(operands[0].shape()))}; },
      [=](const Backward& backward) {
        const Tensor& input = backward.operands[0];
        const Regions regions = regions_of(input.shape());
        return Tensors{max_pool_gradient(backward.result_gradients[0],
                                         maximum_indices(input, regions, PoolIndexing::plane),
                                         take_last(input.shape(), regions.rank()))};
      })[0];
}

/// Each element of `x`, which has the shape of the results, over the count of its region.
Tensor per_tap(const Tensor& x, const Regions& regions) {
  if (!may_be_equal(x.shape(), regions.shape))
    reject("pooling to {} cannot have the gradient {}", to_string(regions.shape), to_string(x.type()));
  return compute(x.graph(), x.shape(), [&](const Axes& i) {
    return share_of(cast(x.at(i), arithmetic_type(x.element())), Scalar::index(regions.count));
  });
}

Tensor sums(const Tensor& x, const Regions& regions) {
  return sum_over(x.graph(), regions.shape, regions.taps,
                  [&](const Axes&, const Axes&) { return regions.read(x); });
}

Tensor averages(const Tensor& x, const Regions& regions) {
  return cast(per_tap(sums(x, regions), regions), x.element());
}

}  // namespace

Tensor max_pool(const Tensor& x, const Shape& kernel, const Window& window) {
  return pool_maxima(fmt::format("max_pool{{{}, {}}}", to_string(kernel), to_string(window)), x,
                     [=](const Shape& input) { return windows_of(input, kernel, window); });
}

Tensor max_pool_indices(const Tensor& x, const Shape& kernel, const Window& window, PoolIndexing indexing) {
  return maximum_indices(x, windows_of(x.shape(), kernel, window), indexing);
}

Tensor max_pool_gradient(const Tensor& gradient, const Tensor& indices, const Shape& input_sizes) {
  return spread(gradient, indices, input_sizes, static_cast<int>(input_sizes.size()), Op::add,
                IndexRange::unchecked);
}

Tensor max_unpool(const Tensor& x, const Tensor& indices, const Shape& sizes, PoolIndexing indexing) {
  const int rank = indexing == PoolIndexing::plane ? static_cast<int>(sizes.size()) : x.rank();
  return spread(x, indices, sizes, rank, {}, IndexRange::from_zero);
}

Tensor average_pool(const Tensor& x, const Shape& kernel, const Window& window, AverageSettings settings) {
  return apply_linear(
      fmt::format("average_pool{{{}, {}, count padding {}, divisor {}}}", to_string(kernel),
                  to_string(window), settings.count_padding, settings.divisor),
      x,
      [=](const Tensor& input) {
        return averages(input, windows_of(input.shape(), kernel, window, settings));
      },
      [=](const Tensor& g, const TensorType& input) {
        return average_pool_gradient(g, input.shape, kernel, window, settings);
      });
}

Tensor average_pool_gradient(const Tensor& gradient, const Shape& input_shape, const Shape& kernel,
                             const Window& window, AverageSettings settings) {
  const Tensor shares = per_tap(gradient, windows_of(input_shape, kernel, window, settings));
  const Tensor total =
      sum_over_readers(gradient.graph(), slide_onto(input_shape, kernel, window, gradient.shape()), {},
                       [&](const Axes& i, const Axes&, const Axes& valid) { return shares.at(i, valid); });
  return cast(total, gradient.element());
}

Tensor lp_pool(const Tensor& x, const Shape& kernel, const Window& window, double p) {
  if (!(p > 0)) reject("a p-norm of windows needs a positive p, not {}", p);
  const Tensor powers = elementwise(x, [&](const Scalar& e) { return power(abs(as_real(e)), p); });
  return elementwise(average_pool(powers, kernel, window, {.divisor = 1}),
                     [&](const Scalar& total) { return cast(power(total, 1 / p), x.element()); });
}

Tensor adaptive_average_pool(const Tensor& x, const Shape& sizes) {
  return apply_linear(
      fmt::format("adaptive_average_pool{{{}}}", to_string(sizes)), x,
      [=](const Tensor& input) { return averages(input, adaptive_regions(input.shape(), sizes)); },
      [=](const Tensor& g, const TensorType& input) {
        return adaptive_average_pool_gradient(g, take_last(input.shape, static_cast<int>(sizes.size())));
      });
}

Tensor adaptive_average_pool_gradient(const Tensor& gradient, const Shape& input_sizes) {
  // An input is in an output's region exactly when pooling the other way puts that output in its region.
  const Regions readers = adaptive_regions(gradient.shape(), input_sizes);
  const Regions regions = adaptive_regions(readers.shape, take_last(gradient.shape(), readers.rank()));
  return cast(sums(per_tap(gradient, regions), readers), gradient.element());
}

Tensor adaptive_max_pool(const Tensor& x, const Shape& sizes) {
  return pool_maxima(fmt::format("adaptive_max_pool{{{}}}", to_string(sizes)), x,
                     [=](const Shape& input) { return adaptive_regions(input, sizes); });
}

Tensor adaptive_max_pool_indices(const Tensor& x, const Shape& sizes) {
  return maximum_indices(x, adaptive_regions(x.shape(), sizes), PoolIndexing::plane);
}

}  // namespace vitrail
