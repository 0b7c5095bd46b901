#include "ops/fourier.h"

#include <cmath>
#include <numbers>

#include "graph/print.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

constexpr int64_t longest_unsplit = 128;
constexpr int64_t largest_prime = 4096;

/// The angle of `steps` in `period` of a turn. Whole turns are dropped exactly.
Scalar angle(const Index& steps, const Index& period) {
  const auto exact = [](const Index& index) { return cast(Scalar::index(index), DType::f64); };
  return exact(steps % period) / exact(period) * (2 * std::numbers::pi);
}

/// What part `from` of a complex number adds to part `to` when it turns by `angle`.
Scalar rotation(const Scalar& angle, const Index& from, const Index& to) {
  const Scalar sine = select(Scalar::inside(to - 1), sin(angle), -sin(angle));
  return select(equal(Scalar::index(from), Scalar::index(to)), cos(angle), sine);
}

/// The largest factor that is not above the root.
int64_t balanced_factor(int64_t length) {
  auto factor = static_cast<int64_t>(std::sqrt(static_cast<double>(length)));
  while (length % factor != 0) --factor;
  return factor;
}

/// From [signals, length, 1 or 2] to [signals, length, 2]. A long one is split as Cooley and Tukey do.
Tensor transform(const Tensor& x, double sign) {
  Graph& graph = x.graph();
  const Index& signals = x.size(0);
  const int64_t length = x.size(1).constant_part();
  const int64_t rows = balanced_factor(length);
  if (length <= longest_unsplit || rows == 1) {
    if (length > largest_prime)
      reject("a Fourier transform's length has the factor {}, and no prime above {} is supported", length,
             largest_prime);
    const int64_t parts = x.size(2).constant_part();
    const Tensor flat = reshape(x, {signals, length * parts});
    const Tensor table = compute(graph, {length * parts, length * 2}, [&](const Axes& i) {
      return rotation(angle((i[0] / parts) * (i[1] / 2), length) * sign, i[0] % parts, i[1] % 2);
    });
    const Tensor sums =
        sum_over(graph, {signals, length * 2}, {length * parts},
                 [&](const Axes& i, const Axes& k) { return flat(i[0], k[0]) * table(k[0], i[1]); });
    return reshape(sums, {signals, length, 2});
  }
  const int64_t columns = length / rows;
  const Tensor by_column = transpose(reshape(x, {signals, rows, columns, x.size(2)}), {0, 2, 1, 3});
  const Tensor first = reshape(transform(reshape(by_column, {signals * columns, rows, x.size(2)}), sign),
                               {signals, columns, rows, 2});
  const Tensor turned = compute(graph, {signals, rows, columns, 2}, [&](const Axes& i) {
    const auto part = [&](int from) {
      return first(i[0], i[2], i[1], from) * rotation(angle(i[1] * i[2], length) * sign, from, i[3]);
    };
    return part(0) + part(1);
  });
  const Tensor second =
      reshape(transform(reshape(turned, {signals * rows, columns, 2}), sign), turned.shape());
  return reshape(transpose(second, {0, 2, 1, 3}), {signals, length, 2});
}

/// The second half of a real signal's spectrum is the conjugate of the first, in reverse.
Tensor both_sides(const Tensor& half, int64_t length) {
  return compute(half.graph(), {half.size(0), length, half.size(2)}, [&](const Axes& i) {
    const Scalar x = half(i[0], min(i[1], length - i[1]), i[2]);
    return select(both(Scalar::inside(i[2] - 1), Scalar::inside((i[1] * 2) - length - 1)), -x, x);
  });
}

}  // namespace

Tensor fourier_transform(const Tensor& x, int dim, int64_t length, FourierSettings settings) {
  dim = dimension_of(x, dim);
  const int last = x.rank() - 1;
  if (dim == last || (x.size(last) != 1 && x.size(last) != 2) || length < 1)
    reject("{} has no Fourier transform of length {} along dimension {}", to_string(x.type()), length, dim);
  // Swapping two dimensions is its own inverse.
  std::vector<int> order;
  for (int position = 0; position <= last; ++position) order.push_back(position);
  std::swap(order[dim], order[last - 1]);
  const Tensor swapped = transpose(cast(x, DType::f64), order);
  const Shape leading = drop_last(swapped.shape(), 2);
  const Tensor signals = reshape(swapped, {product(leading), x.size(dim), x.size(last)});

  const int64_t half = (length / 2) + 1;
  const bool makes_real = settings.one_sided && settings.inverse;
  Tensor result =
      transform(makes_real ? both_sides(slice(signals, 1, 0, half), length) : slice(signals, 1, 0, length),
                settings.inverse ? 1 : -1);
  if (settings.one_sided) result = makes_real ? slice(result, 2, 0, 1) : slice(result, 1, 0, half);
  const double divisor = settings.inverse ? static_cast<double>(length) : 1;
  result = elementwise(result, [&](const Scalar& y) { return cast(y / divisor, x.element()); });
  return transpose(reshape(result, join(leading, {result.size(1), result.size(2)})), order);
}

Tensor cosine_window(Graph& graph, const Index& size, const Index& period,
                     const std::vector<double>& coefficients) {
  return compute(graph, {size}, [&](const Axes& i) {
    Scalar sum = Scalar::constant(0, DType::f64);
    for (int k = 0; k < coefficients.size(); ++k)
      sum = sum + (cos(angle(i[0] * k, period)) * coefficients[k]);
    return sum;
  });
}

}  // namespace vitrail
