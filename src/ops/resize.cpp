#include "ops/resize.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/dimensions.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/indexing.h"
#include "ops/reduction.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// The resizing of one dimension, from n elements to m.
class Resampler {
 public:
  Resampler(const TensorType& input, const ResizeAxis& axis, const ResizeSettings& settings)
      : axis_(axis),
        settings_(settings),
        n_(input.shape[axis.dim]),
        m_(axis.size),
        wide_(real_type(input.element)),
        exact_(settings.like_aten ? wide_ : DType::f64) {
    if (settings.like_aten && is(CoordinateMode::align_corners)) axis_.scale.reset();
  }

  Tensor apply(const Tensor& x) const {
    const int dim = axis_.dim;
    const Shape shape = with_entry(x.shape(), dim, m_);
    if (const auto factor = repeat_factor()) {
      return compute(x.graph(), shape,
                     [&](const Axes& i) { return x.at(with_entry(i, dim, i[dim] / *factor)); });
    }
    const Tensor y =
        is_nearest() ? gather(x, sources(x.graph()), dim, IndexRange::unchecked) : blend(x, shape);
    if (!is(CoordinateMode::crop)) return y;
    return compute(x.graph(), shape, [&](const Axes& i) {
      return select(is_covered(i[dim]), y.at(i), Scalar::constant(settings_.extrapolation, y.element()));
    });
  }

  Tensor apply_transposed(const Tensor& g) const {
    const int dim = axis_.dim;
    if (const auto factor = repeat_factor()) {
      return sum_over(g.graph(), with_entry(g.shape(), dim, n_), {*factor},
                      [&](const Axes& i, const Axes& copy) {
                        return g.at(with_entry(i, dim, (i[dim] * *factor) + copy[0]));
                      });
    }
    const Tensor from = sources(g.graph());
    const Tensor w = is_nearest() ? Tensor() : weights(g.graph());
    const Tensor shares = compute(g.graph(), spliced(g.shape(), dim, from.shape()), [&](const Axes& i) {
      const Scalar share = w ? g.at(spliced(i, dim + 1, {})) * w(i[dim], i[dim + 1]) : as_real(g.at(i));
      return is(CoordinateMode::crop) ? select(is_covered(i[dim]), share, 0) : share;
    });
    return gather_gradient(shares, from, dim, n_);
  }

 private:
  Tensor blend(const Tensor& x, const Shape& shape) const {
    constexpr int64_t most_unrolled = 4;
    const int dim = axis_.dim;
    const Tensor from = sources(x.graph());
    const Tensor w = weights(x.graph());
    const auto share = [&](const Axes& i, const Index& tap) {
      return Scalar::load({x.id(), with_entry(i, dim, 0), {}, {dim}}, x.element(), {from(i[dim], tap)}) *
             w(i[dim], tap);
    };
    if (!taps().is_constant() || taps().constant_part() > most_unrolled)
      return sum_over(x.graph(), shape, {taps()},
                      [&](const Axes& i, const Axes& tap) { return share(i, tap[0]); });
    return compute(x.graph(), shape, [&](const Axes& i) {
      Scalar sum = share(i, 0);
      for (int64_t tap = 1; tap < taps().constant_part(); ++tap) sum = sum + share(i, tap);
      return sum;
    });
  }

  bool is(CoordinateMode mode) const { return settings_.coordinates == mode; }
  bool is_nearest() const { return settings_.interpolation == Interpolation::nearest; }
  Scalar number(const Index& index) const { return cast(Scalar::index(index), exact_); }

  /// How often each element is repeated, if that is all that happens. Such a resize needs no gather.
  std::optional<int64_t> repeat_factor() const {
    const auto leading = [](const Index& x) {
      return x.is_constant() ? x.constant_part() : x.terms()[0].coefficient;
    };
    const int64_t factor = leading(m_) / std::max<int64_t>(leading(n_), 1);
    if (factor < 1 || m_ != n_ * factor) return std::nullopt;
    const bool copies = settings_.like_aten && settings_.interpolation == Interpolation::linear &&
                        !settings_.antialias && factor == 1;
    if (copies) return 1;
    if (axis_.scale.value_or(factor) != factor || is(CoordinateMode::crop)) return std::nullopt;
    if (factor == 1 && !is(CoordinateMode::half_pixel_for_nearest)) return 1;
    const bool from_edges = is(CoordinateMode::asymmetric) || is(CoordinateMode::half_pixel_for_nearest);
    const bool repeats =
        from_edges ? settings_.rounding == NearestRounding::down
                   : settings_.rounding <= NearestRounding::half_up && !is(CoordinateMode::align_corners);
    return is_nearest() && repeats ? std::optional(factor) : std::nullopt;
  }

  /// A distance in the output as one in the input. Each framework's order of operations decides ties.
  Scalar to_input(const Scalar& distance) const {
    if (!settings_.like_aten)
      return distance / (axis_.scale ? Scalar::constant(*axis_.scale, exact_) : number(m_) / number(n_));
    if (is(CoordinateMode::align_corners))
      return distance * select(Scalar::inside(m_ - 2), number(n_ - 1) / number(m_ - 1), 0);
    return distance * (axis_.scale ? Scalar::constant(1 / *axis_.scale, exact_) : number(n_) / number(m_));
  }

  Scalar coordinate(const Index& position) const {
    const Scalar i = number(position);
    const Scalar several = Scalar::inside(m_ - 2);
    Scalar centre = to_input(i + 0.5);
    switch (settings_.coordinates) {
      case CoordinateMode::half_pixel: return centre - 0.5;
      case CoordinateMode::half_pixel_symmetric:
        return centre - 0.5 + ((number(n_) - to_input(number(m_))) * 0.5);
      case CoordinateMode::pytorch_half_pixel: return select(several, centre - 0.5, 0);
      case CoordinateMode::asymmetric: return to_input(i);
      case CoordinateMode::half_pixel_for_nearest: return centre;
      case CoordinateMode::align_corners:
        if (settings_.like_aten) return settings_.antialias ? centre - 0.5 : to_input(i);
        return select(several, i * number(n_ - 1) / number(m_ - 1), 0);
      default:
        const Scalar span = number(n_ - 1) * (axis_.end - axis_.start);
        return select(several, i * span / number(m_ - 1), span * 0.5) + (number(n_ - 1) * axis_.start);
    }
  }

  Scalar is_covered(const Index& position) const {
    return both(less_equal(0, coordinate(position)), less_equal(coordinate(position), number(n_ - 1)));
  }

  Scalar stretch() const { return settings_.antialias ? maximum(to_input(number(1)), 1) : number(1); }

  Index taps() const {
    const int width = 2 * filter_radius(settings_.interpolation);
    if (!settings_.antialias) return width;
    if (axis_.scale) return static_cast<int64_t>(std::ceil(width / std::min(*axis_.scale, 1.0))) + 1;
    return max(ceil_div(n_ * width, max(m_ - 1, 1)) + 1, width);
  }

  /// The position that a tap reads, which may be outside the input.
  Scalar source(const Axes& i) const {
    const Scalar at = coordinate(i[0]);
    if (!is_nearest())
      return floor(at - (stretch() * filter_radius(settings_.interpolation))) + number(i[1] + 1);
    switch (settings_.rounding) {
      case NearestRounding::half_down: return ceil(at - 0.5);
      case NearestRounding::half_up: return floor(at + 0.5);
      case NearestRounding::down: return floor(at);
      default: return ceil(at);
    }
  }

  /// [m, taps], or [m] for the nearest element.
  Tensor sources(Graph& graph) const {
    return compute(graph, is_nearest() ? Shape{m_} : Shape{m_, taps()}, [&](const Axes& i) {
      return clamp(cast(source(i), DType::i64), 0, Scalar::index(n_ - 1));
    });
  }

  Tensor weights(Graph& graph) const {
    const Tensor raw = compute(graph, {m_, taps()}, [&](const Axes& i) {
      const Scalar at = source(i);
      const Scalar weight = filter_weight(settings_.interpolation, abs(at - coordinate(i[0])) / stretch(),
                                          settings_.cubic_coefficient);
      return settings_.exclude_outside ? select(both(less_equal(0, at), less(at, number(n_))), weight, 0)
                                       : weight;
    });
    if (!settings_.antialias && !settings_.exclude_outside) return cast(raw, wide_);
    return elementwise({raw, reduce(raw, Reduction::sum, {1})},
                       [&](const Scalars& e) { return cast(select(equal(e[1], 0), 0, e[0] / e[1]), wide_); });
  }

  ResizeAxis axis_;
  ResizeSettings settings_;
  Index n_;
  Index m_;
  DType wide_;   ///< Of the weights.
  DType exact_;  ///< Of the coordinates.
};

/// With dimensions that are not negative.
std::vector<ResizeAxis> checked_axes(const Tensor& x, std::vector<ResizeAxis> axes) {
  constexpr double smallest_scale = 1e-9;
  Mask seen = 0;
  for (ResizeAxis& axis : axes) {
    axis.dim = dimension_of(x, axis.dim);
    if (has(seen, axis.dim)) reject("dimension {} is resized twice", axis.dim);
    seen |= bit(axis.dim);
    if (axis.scale && !(*axis.scale >= smallest_scale && std::isfinite(*axis.scale)))
      reject("cannot resize by the scale {}", *axis.scale);
    if (is_below(axis.size, 0) || (x.size(axis.dim) == 0 && is_below(0, axis.size)))
      reject("cannot resize dimension {} of {} to {}", axis.dim, to_string(x.type()), to_string(axis.size));
  }
  return axes;
}

std::string description_of(const std::vector<ResizeAxis>& axes, const ResizeSettings& settings) {
  std::string text;
  for (const ResizeAxis& axis : axes) {
    text += fmt::format("dim {} to {} by {} over {} {}, ", axis.dim, to_string(axis.size),
                        axis.scale.value_or(0), axis.start, axis.end);
  }
  return fmt::format("resize{{{}modes {} {} {}, cubic {}, antialias {}, exclude {}, outside {}, aten {}}}",
                     text, static_cast<int>(settings.interpolation), static_cast<int>(settings.coordinates),
                     static_cast<int>(settings.rounding), settings.cubic_coefficient, settings.antialias,
                     settings.exclude_outside, settings.extrapolation, settings.like_aten);
}

/// Rounds and saturates, if `type` is an integer.
Tensor narrowed(const Tensor& x, DType type) {
  if (x.element() == type || is_float(type)) return cast(x, type);
  return elementwise(x, [&](const Scalar& e) { return cast(round(e), type); });
}

}  // namespace

ResizeSettings upsample_settings(Interpolation interpolation, bool align_corners, bool antialias,
                                 bool exact) {
  CoordinateMode coordinates = align_corners ? CoordinateMode::align_corners : CoordinateMode::half_pixel;
  if (interpolation == Interpolation::nearest)
    coordinates = exact ? CoordinateMode::half_pixel_for_nearest : CoordinateMode::asymmetric;
  return {.interpolation = interpolation,
          .coordinates = coordinates,
          .rounding = NearestRounding::down,
          .cubic_coefficient = antialias ? -0.5 : -0.75,
          .antialias = antialias,
          .exclude_outside = antialias,
          .like_aten = true};
}

Scalar filter_weight(Interpolation interpolation, const Scalar& distance, double cubic_coefficient) {
  if (interpolation == Interpolation::linear) return maximum(1 - distance, 0);
  // Keys's cubic, in factors that make its zeros exact.
  const double a = cubic_coefficient;
  const Scalar near = (distance - 1) * ((((distance * (a + 2)) - 1) * distance) - 1);
  const Scalar far = (distance - 1) * (distance - 2) * (distance - 2) * a;
  return select(less_equal(2, distance), 0, select(less(distance, 1), near, far));
}

Tensor resize(const Tensor& x, const std::vector<ResizeAxis>& axes, const ResizeSettings& settings) {
  const std::vector<ResizeAxis> checked = checked_axes(x, axes);
  return apply_linear(
      description_of(checked, settings), x,
      [=](const Tensor& input) {
        // The last dimension costs most for each result, so it goes while an enlarged tensor is still small.
        Tensor y = input;
        for (const ResizeAxis& axis : std::views::reverse(checked))
          y = Resampler(input.type(), axis, settings).apply(y);
        return narrowed(y, input.element());
      },
      [=](const Tensor& g, const TensorType& input) {
        return resize_gradient(g, input.shape, checked, settings);
      });
}

Tensor resize_gradient(const Tensor& gradient, const Shape& input_shape, const std::vector<ResizeAxis>& axes,
                       const ResizeSettings& settings) {
  Tensor g = gradient;
  for (const ResizeAxis& axis : checked_axes(gradient, axes)) {
    if (input_shape.size() != g.rank() || g.size(axis.dim) != axis.size)
      reject("a resize of {} cannot have the gradient {}", to_string(input_shape),
             to_string(gradient.type()));
    g = Resampler({gradient.element(), input_shape}, axis, settings).apply_transposed(g);
  }
  return cast(g, gradient.element());
}

}  // namespace vitrail
