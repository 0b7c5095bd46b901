#include "ops/reduction.h"

#include <limits>

#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "ops/functions.h"
#include "ops/sorting.h"

namespace vitrail::onnx {
namespace {

using Dims = std::vector<int>;
using Reducer = std::function<Tensor(const Tensor& x, const Dims& dims)>;

/// The opset from which ReduceSum takes its axes as an input.
constexpr int sum_axes_since = 13;

Tensor without_dimensions(const Tensor& x, const Dims& dims) {
  Shape shape;
  for (int dim = 0; dim < x.rank(); ++dim) {
    if (std::ranges::count(dims, dim) == 0) shape.push_back(x.size(dim));
  }
  return reshape(x, shape);
}

/// Reduces `x` as the node's attributes say. The axes are an input from opset `since`.
Tensor reduced(const Call& call, const Tensor& x, const Reducer& reducer, int since) {
  Dims dims = dimensions(call.list("axes", 1, since), x.rank());
  if (dims.empty() && !call.flag("noop_with_empty_axes")) dims = dimension_range(0, x.rank());
  std::ranges::sort(dims);
  const Tensor result = cast(reducer(x, dims), x.element());
  return call.flag("keepdims", true) ? result : without_dimensions(result, dims);
}

auto reduction(Reducer reducer, int since = 18) {
  return [reducer = std::move(reducer), since](const Call& call) {
    return reduced(call, call.input(0), reducer, since);
  };
}

Reducer by(Reduction kind) {
  return [kind](const Tensor& x, const Dims& dims) { return reduce(x, kind, dims); };
}

/// Integers get a type that holds them.
Tensor as_reals(const Tensor& x) { return is_float(x.element()) ? widened(x) : cast(x, DType::f64); }

Tensor sum_of_magnitudes(const Tensor& x, const Dims& dims) {
  return reduce(elementwise(x, [](const Scalar& y) { return abs(y); }), Reduction::sum, dims);
}

Tensor sum_of_squares(const Tensor& x, const Dims& dims) { return reduce(x * x, Reduction::sum, dims); }

Tensor euclidean_norm(const Tensor& x, const Dims& dims) { return vector_norm(as_reals(x), dims, 2); }

Tensor log_of_sum(const Tensor& x, const Dims& dims) {
  return elementwise(reduce(as_reals(x), Reduction::sum, dims), [](const Scalar& y) { return log(y); });
}

Tensor log_sum_exp(const Tensor& x, const Dims& dims) {
  return reduce(as_reals(x), Reduction::log_sum_exp, dims);
}

/// A sum of exponentials that is near 1 has lost the digits that its logarithm needs, so the two are taken as
/// one.
Tensor logarithm(const Call& call) {
  const Call* sum = call.producer(floats(call.input(0)), "ReduceSum");
  const Call* exponential = sum != nullptr ? sum->producer(sum->input(0), "Exp") : nullptr;
  if (exponential != nullptr) return reduced(*sum, exponential->input(0), log_sum_exp, sum_axes_since);
  return map(call, call.input(0), [](const Scalar& x) { return log(x); });
}

auto position_of(Reduction kind) {
  return [kind](const Call& call) {
    const Tensor x = call.input(0);
    const int dim = axis_of(call, x, 0);
    if (!call.assume.at_least(x.size(dim), 1)) reject("axis {} of {} is empty", dim, to_string(x.type()));
    const Tensor positions = arg_extreme(x, kind, dim, call.flag("select_last_index"));
    return call.flag("keepdims", true) ? positions : without_dimensions(positions, {dim});
  };
}

auto running(Reduction kind) {
  return [kind](const Call& call) {
    const Tensor x = call.input(0);
    return cumulative(x, kind, dimension(call.integer(1), x.rank()),
                      {call.flag("exclusive"), call.flag("reverse")});
  };
}

/// Each step doubles the number of elements that a result covers.
Tensor running_log_sum_exp(const Call& call) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Tensor sums = widened(floats(call.input(0)));
  const int dim = axis_of(call, sums, 0);
  for (int64_t covered = 1; !call.assume.at_least(covered, sums.size(dim)); covered *= 2) {
    sums = compute(call.graph, sums.shape(), [&](const Axes& i) {
      Axes earlier = i;
      earlier[dim] = i[dim] - covered;
      const Scalar a = select(Scalar::inside(earlier[dim]), sums.at(earlier, {earlier[dim]}), -infinity);
      const Scalar larger = maximum(a, sums.at(i));
      return select(is_inf(larger), larger, larger + log1p(exp(-abs(a - sums.at(i)))));
    });
  }
  return cast(sums, call.input(0).element());
}

Tensors largest_elements(const Call& call) {
  const Tensor x = call.input(0);
  const int dim = axis_of(call, x, -1);
  const Index count = call.opset < 10 ? call.integer("k") : call.size(1);
  if (!call.assume.at_least(count, 0) || !call.assume.at_least(x.size(dim), count))
    reject("cannot take {} elements along axis {} of {}", to_string(count), dim, to_string(x.type()));
  const Sorted sorted = top_k(x, dim, count, call.flag("largest", true));
  return {sorted.values, sorted.indices};
}

Dims spatial_dimensions(const Call& call) { return dimension_range(2, floats(call.input(0), 2).rank()); }

auto global_pool(Reduction kind) {
  return [kind](const Call& call) { return reduce(call.input(0), kind, spatial_dimensions(call)); };
}

Tensor global_norm_pool(const Call& call) {
  return vector_norm(call.input(0), spatial_dimensions(call), static_cast<double>(positive(call, "p", 2)));
}

}  // namespace

OperatorRows reduction_rows() {
  return {
      {"ReduceSum", 1, reduction(by(Reduction::sum), sum_axes_since)},
      {"ReduceMean", 1, reduction(by(Reduction::mean))},
      {"ReduceMax", 1, reduction(by(Reduction::max))},
      {"ReduceMin", 1, reduction(by(Reduction::min))},
      {"ReduceProd", 1, reduction(by(Reduction::product))},
      {"ReduceL1", 1, reduction(sum_of_magnitudes)},
      {"ReduceL2", 1, reduction(euclidean_norm)},
      {"ReduceSumSquare", 1, reduction(sum_of_squares)},
      {"ReduceLogSum", 1, reduction(log_of_sum)},
      {"ReduceLogSumExp", 1, reduction(log_sum_exp)},
      {"Log", 1, logarithm},
      {"ArgMax", 1, position_of(Reduction::max)},
      {"ArgMin", 1, position_of(Reduction::min)},
      {"CumSum", 11, running(Reduction::sum)},
      {"CumProd", 26, running(Reduction::product)},
      {"LogCumSumExp", 29, running_log_sum_exp},
      {"TopK", 1, largest_elements},
      {"GlobalAveragePool", 1, global_pool(Reduction::mean)},
      {"GlobalMaxPool", 1, global_pool(Reduction::max)},
      {"GlobalLpPool", 2, global_norm_pool},
  };
}

}  // namespace vitrail::onnx
