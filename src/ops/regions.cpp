#include "ops/regions.h"

#include <limits>
#include <numeric>

#include "graph/print.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// The weighted elements around a place in one channel of one image. Those outside it are zero.
Scalars corner_terms(const Tensor& x, const Scalar& image, const Index& channel, const Scalars& place) {
  Access access{x.id(), Axes(x.rank(), 0), {}, {0}};
  access.indices[1] = channel;
  for (int dim = 2; dim < x.rank(); ++dim) access.lookups.push_back(dim);
  Scalars terms;
  for (Mask corner = 0; corner < bit(static_cast<int>(place.size())); ++corner) {
    Scalars lookups{image};
    Scalar weight = 1;
    for (int dim = 0; dim < place.size(); ++dim) {
      const Scalar fraction = place[dim] - floor(place[dim]);
      lookups.push_back(floor(place[dim]) + (has(corner, dim) ? 1 : 0));
      weight = weight * (has(corner, dim) ? fraction : 1 - fraction);
    }
    terms.push_back(weight * Scalar::load(access, x.element(), lookups));
  }
  return terms;
}

Scalar sum_of(const Scalars& terms) { return std::accumulate(terms.begin(), terms.end(), Scalar(0)); }

Tensor checked_images(const Tensor& x, const Tensor& regions, const Tensor& images) {
  if (x.rank() != 4 || images.rank() != 1 || regions.shape() != Shape{images.size(0), 4})
    reject("regions {} in images {} do not fit {}", to_string(regions.type()), to_string(images.type()),
           to_string(x.type()));
  return checked_indices(images, x.size(0), IndexRange::from_zero);
}

/// A region along one dimension of the image.
struct Side {
  Scalar start;
  Scalar bin;  ///< The length of each.
  Scalar samples;
};

}  // namespace

Tensor align_regions(const Tensor& x, const Tensor& regions, const Tensor& images, RegionSettings bins,
                     AlignSettings settings) {
  const Tensor chosen = checked_images(x, regions, images);
  const std::vector<int64_t> counts{bins.rows, bins.columns};
  const auto side = [&](const Index& region, int dim) {
    const auto edge = [&](int column) {
      return (regions(region, column - dim) * bins.scale) - (settings.half_pixel ? 0.5 : 0);
    };
    const Scalar length = settings.half_pixel ? edge(3) - edge(1) : maximum(edge(3) - edge(1), 1);
    const Scalar bin = length / static_cast<double>(counts[dim]);
    return Side{edge(1), bin,
                settings.samples > 0 ? static_cast<double>(settings.samples) : maximum(ceil(bin), 0)};
  };
  Shape most_samples(2, settings.samples);
  for (int dim = 0; dim < 2 && settings.samples == 0; ++dim) {
    most_samples[dim] = ceil_div(x.size(2 + dim) * 2, Index(counts[dim]));
    add_check(compute(x.graph(), chosen.shape(),
                      [&](const Axes& i) { return less(real(most_samples[dim]), side(i[0], dim).samples); }),
              fmt::format("{}: a region is over twice as large as its image", x.graph().label()));
  }
  const TermFunction sample = [&](const Axes& i, const Axes& r) {
    Scalar taken = Scalar::constant(1, DType::boolean);
    Scalar inside = taken;
    Scalars place;
    for (int dim = 0; dim < 2; ++dim) {
      const Side own = side(i[0], dim);
      const Scalar position =
          own.start + (real(i[2 + dim]) * own.bin) + ((real(r[dim]) + 0.5) * own.bin / own.samples);
      taken = both(taken, less(real(r[dim]), own.samples));
      inside = both(inside, both(less_equal(-1, position), less_equal(position, real(x.size(2 + dim)))));
      place.push_back(clamp(position, 0, real(x.size(2 + dim) - 1)));
    }
    const Scalars terms = corner_terms(x, chosen(i[0]), i[1], place);
    const Scalar value =
        settings.largest ? std::accumulate(terms.begin() + 1, terms.end(), terms[0], maximum) : sum_of(terms);
    return select(taken, select(inside, value, 0), settings.largest ? -infinity : 0);
  };
  const Shape shape{chosen.size(0), x.size(1), bins.rows, bins.columns};
  const Tensor folded = (settings.largest ? max_over : sum_over)(x.graph(), shape, most_samples, sample);
  return compute(x.graph(), shape, [&](const Axes& i) {
    const Scalar count = side(i[0], 0).samples * side(i[0], 1).samples;
    return cast(select(less(0, count), settings.largest ? folded.at(i) : folded.at(i) / count, 0),
                x.element());
  });
}

Tensor max_pool_regions(const Tensor& x, const Tensor& regions, const Tensor& images, RegionSettings bins) {
  const Tensor chosen = gather(x, checked_images(x, regions, images), 0, IndexRange::unchecked);
  // The first element of a bin, or the one just past its last.
  const auto bound = [&](const Index& region, int dim, const Index& bin, bool is_end) {
    const auto edge = [&](int column) {
      const Scalar scaled = regions(region, column - dim) * bins.scale;
      return trunc(scaled + copy_sign(0.5, scaled));
    };
    const Scalar length =
        maximum(edge(3) - edge(1) + 1, 1) / static_cast<double>(dim == 0 ? bins.rows : bins.columns);
    return clamp(edge(1) + (is_end ? ceil(real(bin + 1) * length) : floor(real(bin) * length)), 0,
                 real(x.size(2 + dim)));
  };
  Tensor pooled = chosen;
  for (const int dim : {1, 0}) {
    Shape shape = pooled.shape();
    shape[2 + dim] = dim == 0 ? bins.rows : bins.columns;
    pooled = max_over(x.graph(), shape, {x.size(2 + dim)}, [&](const Axes& i, const Axes& r) {
      Axes source = i;
      source[2 + dim] = r[0];
      const Scalar in_bin = both(less_equal(bound(i[0], dim, i[2 + dim], false), real(r[0])),
                                 less(real(r[0]), bound(i[0], dim, i[2 + dim], true)));
      return select(in_bin, pooled.at(source), -infinity);
    });
  }
  return compute(x.graph(), pooled.shape(), [&](const Axes& i) {
    const auto is_filled = [&](int dim) {
      return less(bound(i[0], dim, i[2 + dim], false), bound(i[0], dim, i[2 + dim], true));
    };
    return cast(select(both(is_filled(0), is_filled(1)), pooled.at(i), 0), x.element());
  });
}

Tensor deformable_convolution(const Tensor& x, const Tensor& weight, const Tensor& offsets,
                              const Tensor& mask, const Tensor& bias, const ConvolutionSettings& settings,
                              int64_t offset_groups) {
  constexpr int most_dimensions = 3;
  const int rank = x.rank() - 2;
  if (rank < 1 || rank > most_dimensions || weight.rank() != x.rank() || x.size(1) % offset_groups != 0)
    reject("a deformable convolution cannot take {} and {}", to_string(x.type()), to_string(weight.type()));
  const Shape kernel(weight.shape().begin() + 2, weight.shape().end());
  const Sliding sliding = slide(x.shape(), kernel, settings.window);
  const Index taps = product(kernel);
  const auto with_channels = [&](const Index& channels) {
    return join({x.size(0), channels}, sliding.each(&WindowAxis::output));
  };
  if (offsets.shape() != with_channels(taps * offset_groups * rank) ||
      (mask && mask.shape() != with_channels(taps * offset_groups)))
    reject("the offsets {}, or the mask, do not fit {} and {}", to_string(offsets.type()),
           to_string(x.type()), to_string(weight.type()));

  // Each tap becomes a channel, and a convolution of one tap then sums them.
  const Tensor columns = compute(x.graph(), with_channels(x.size(1) * taps), [&](const Axes& i) {
    const Index channel = i[1] / taps;
    const Index tap = i[1] % taps;
    const Index row = (channel / (x.size(1) / offset_groups) * taps) + tap;
    const auto at_row = [&](const Tensor& by_tap, const Index& own) {
      return by_tap.at(join({i[0], own}, std::span(i).subspan(2)));
    };
    Scalars place;
    for (int dim = 0; dim < rank; ++dim) {
      const Index source =
          sliding.axes[dim].source(i[2 + dim], tap / dense_strides(kernel)[dim] % kernel[dim]);
      place.push_back(real(source) + at_row(offsets, (row * rank) + dim));
    }
    return sum_of(corner_terms(x, Scalar::index(i[0]), channel, place)) * (mask ? at_row(mask, row) : 1);
  });
  const Tensor flat =
      reshape(cast(weight, columns.element()), join({weight.size(0), weight.size(1) * taps}, Shape(rank, 1)));
  return cast(convolution(columns, flat, bias, {{}, settings.groups, settings.role, settings.product_type}),
              x.element());
}

}  // namespace vitrail
