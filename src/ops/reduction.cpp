#include "ops/reduction.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/movement.h"
#include "ops/views.h"
#include "support/error.h"

namespace vitrail {
namespace {

std::string_view name_of(Reduction kind) {
  static constexpr std::array names{"sum", "mean", "max", "min", "product", "any", "all", "log_sum_exp"};
  return names.at(static_cast<std::size_t>(kind));
}

Op operation_of(Reduction kind) {
  switch (kind) {
    case Reduction::max:
    case Reduction::any: return Op::max;
    case Reduction::min:
    case Reduction::all: return Op::min;
    case Reduction::product: return Op::multiply;
    default: return Op::add;
  }
}

Tensor reduced(const Tensor& x, Reduction kind, const std::vector<int>& dims) {
  const Folding folding(x.graph(), x.shape(), dims);
  const bool logical = kind == Reduction::any || kind == Reduction::all;
  const DType type = logical ? DType::boolean : x.element();
  const Tensor total = folding.fold(operation_of(kind), [&](const Axes& i) { return cast(x.at(i), type); });
  return compute(x.graph(), folding.kept_shape(), [&](const Axes& i) {
    const Scalar result = total.at(folding.rest(i));
    if (type == DType::boolean) return less(0, result);
    if (kind == Reduction::mean) return cast(share_of(result, Scalar::index(folding.count())), type);
    if (kind != Reduction::max && kind != Reduction::min) return cast(result, type);
    // The extreme of no elements is the end of a wider type's range.
    if (is_float(type) || type == result.type()) return cast(result, type);
    return cast(clamp(result, Scalar::constant(-infinity, type), Scalar::constant(infinity, type)), type);
  });
}

Tensor reduction_gradient(const Backward& backward, Reduction kind, const std::vector<int>& dims) {
  const Tensor& x = backward.operands[0];
  const Tensor& g = backward.result_gradients[0];
  if (kind == Reduction::product) reject("a product of elements has no gradient");
  if (kind == Reduction::sum || kind == Reduction::mean) {
    const Index count = kind == Reduction::mean ? Folding(x.graph(), x.shape(), dims).count() : 1;
    return compute(x.graph(), x.shape(),
                   [&](const Axes& i) { return g.broadcast_at(i) / real(count, g.element()); });
  }
  const Tensor hits =
      elementwise({x, backward.results[0]}, [](const Scalars& e) { return select(equal(e[0], e[1]), 1, 0); });
  return hits * (g / reduce(hits, Reduction::sum, dims));
}

Tensor log_sum_exp(const Tensor& x, const std::vector<int>& dims) {
  const Tensor shift = elementwise(reduce(as_real(x), Reduction::max, dims),
                                   [](const Scalar& peak) { return select(is_inf(peak), 0, peak); });
  return cast(log_sum_exp_of_shifted(x - shift, dims) + shift, x.element());
}

}  // namespace

Tensor reduce(const Tensor& x, Reduction kind, const std::vector<int>& dims) {
  if (kind == Reduction::log_sum_exp) return log_sum_exp(x, dims);
  const std::vector<int> sorted = dimensions_of(x, dims);
  return apply_definition(
      fmt::format("{}{{dims {}}}", name_of(kind), fmt::join(sorted, ", ")), {x},
      [=](const Tensors& operands) { return Tensors{reduced(operands[0], kind, sorted)}; },
      [=](const Backward& backward) { return Tensors{reduction_gradient(backward, kind, sorted)}; })[0];
}

Tensor sum(const Tensor& x) { return reshape(reduce(x, Reduction::sum, dimension_range(0, x.rank())), {}); }

Tensor log_sum_exp_of_shifted(const Tensor& shifted, const std::vector<int>& dims) {
  // The maximum's own 1 would swallow small terms, so it stays out of their sum.
  const Tensor peaks = elementwise(shifted, [](const Scalar& e) { return select(equal(e, 0), 1, 0); });
  const Tensor others = elementwise(shifted, [](const Scalar& e) { return select(equal(e, 0), 0, exp(e)); });
  return elementwise({reduce(others, Reduction::sum, dims), reduce(peaks, Reduction::sum, dims)},
                     [](const Scalars& e) { return log1p(e[0] + (e[1] - 1)); });
}

Tensor variance(const Tensor& x, const std::vector<int>& dims, double correction) {
  require_floats("the operand of a variance", x);
  const Scalar count = real(Folding(x.graph(), x.shape(), dimensions_of(x, dims)).count(), x.element());
  const Tensor centred = x - reduce(as_real(x), Reduction::mean, dims);
  return elementwise(reduce(centred * centred, Reduction::sum, dims), [&](const Scalar& total) {
    return cast(total / maximum(count - correction, 0), x.element());
  });
}

Tensor vector_norm(const Tensor& x, const std::vector<int>& dims, double p) {
  const bool is_root = p != 0 && p != 1 && !std::isinf(p);
  const Tensor terms = elementwise(x, [&](const Scalar& e) {
    if (p == 0) return cast(not_equal(e, 0), DType::i64);
    return is_root ? power(abs(as_real(e)), p) : abs(e);
  });
  const Reduction extreme = p > 0 ? Reduction::max : Reduction::min;
  return elementwise(reduce(terms, std::isinf(p) ? extreme : Reduction::sum, dims), [&](const Scalar& total) {
    return cast(is_root ? power(total, 1 / p) : total, x.element());
  });
}

Tensor arg_extreme(const Tensor& x, Reduction kind, int dim, bool last) {
  if (kind != Reduction::max && kind != Reduction::min) reject("a {} has no position", name_of(kind));
  dim = dimension_of(x, dim);
  if (x.size(dim) == 0) reject("{} has no {} along dimension {}", to_string(x.type()), name_of(kind), dim);
  const Folding folding(x.graph(), x.shape(), {dim});
  const Tensor extremes = folding.fold(operation_of(kind), [&](const Axes& i) { return x.at(i); });
  const Tensor positions = folding.fold(last ? Op::max : Op::min, [&](const Axes& i) {
    const Scalar hit = logical_or(equal(x.at(i), extremes.at(folding.rest(i))), is_nan(x.at(i)));
    return select(hit, Scalar::index(i[dim]), Scalar::index(last ? 0 : x.size(dim)));
  });
  return reshape(positions, folding.kept_shape());
}

Tensor cumulative(const Tensor& x, Reduction kind, int dim, CumulativeSettings settings) {
  const Op op = operation_of(kind);
  if (kind == Reduction::mean || kind > Reduction::product) reject("there is no running {}", name_of(kind));
  dim = dimension_of(x, dim);
  const DType type = arithmetic_type(x.element());
  const auto in_order = [&](const Tensor& y) { return settings.reverse ? flip(y, {dim}) : y; };
  const Tensor running = add_node(x.graph(), Scan{cast(in_order(x), type).id(), dim, op})[0];
  return in_order(compute(x.graph(), x.shape(), [&](const Axes& i) {
    const Index position = i[dim] - (settings.exclusive ? 1 : 0);
    return select(Scalar::inside(position),
                  cast(running.at(with_entry(i, dim, position), {position}), x.element()),
                  Scalar::constant(Combiner::of(op, type).identity[0].value(), x.element()));
  }));
}

}  // namespace vitrail
