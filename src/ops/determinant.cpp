#include "ops/determinant.h"

#include "graph/print.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/reduction.h"
#include "support/error.h"

namespace vitrail {
namespace {

constexpr int64_t largest_matrix = 128;

}  // namespace

Tensor determinant(const Tensor& x) {
  if (x.rank() < 2 || x.size(-1) != x.size(-2) || !x.size(-1).is_constant() ||
      x.size(-1).constant_part() > largest_matrix)
    reject("a determinant takes square matrices of at most {} rows, and not {}", largest_matrix,
           to_string(x.type()));
  Graph& graph = x.graph();
  const Shape leading = drop_last(x.shape(), 2);
  const Index count = product(leading);
  Tensor rest = reshape(cast(x, DType::f64), {count, x.size(-2), x.size(-1)});
  Tensor result = full(graph, {count}, Scalar::constant(1, DType::f64));
  for (int64_t size = x.size(-1).constant_part(); size > 0; --size) {
    const Tensor magnitudes =
        compute(graph, {count, size}, [&](const Axes& i) { return abs(rest(i[0], i[1], 0)); });
    const Tensor pivots = arg_extreme(magnitudes, Reduction::max, 1);
    const auto pivot_row = [&](const Index& matrix, const Index& column) {
      return Scalar::load({rest.id(), {matrix, 0, column}, {}, {1}}, DType::f64, {pivots(matrix, 0)});
    };
    result = compute(graph, {count}, [&](const Axes& i) {
      return result(i[0]) * pivot_row(i[0], 0) * select(equal(pivots(i[0], 0), 0), 1, -1);
    });
    rest = compute(graph, {count, size - 1, size - 1}, [&](const Axes& i) {
      // The first row takes the place of the pivot's.
      const auto row = [&](const Index& column) {
        return select(equal(pivots(i[0], 0), Scalar::index(i[1] + 1)), rest(i[0], 0, column),
                      rest(i[0], i[1] + 1, column));
      };
      const Scalar factor = select(equal(row(0), 0), 0, row(0) / pivot_row(i[0], 0));
      return row(i[2] + 1) - (factor * pivot_row(i[0], i[2] + 1));
    });
  }
  return cast(reshape(result, leading), x.element());
}

}  // namespace vitrail
