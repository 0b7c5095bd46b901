#include "ops/sorting.h"

#include "graph/print.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/functions.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// An i64 that is ordered as `x` is. Both zeros have one key, and every NaN has the largest.
Scalar key_of(const Scalar& x) {
  using Limits = std::numeric_limits<int64_t>;
  if (x.type() == DType::u64) return bit_xor(cast(x, DType::i64), Scalar::integer(Limits::min(), DType::i64));
  if (!is_float(x.type())) return cast(x, DType::i64);
  const Scalar size = cast(bitcast(abs(x), x.type() == DType::f64 ? DType::i64 : DType::i32), DType::i64);
  return select(is_nan(x), Scalar::integer(Limits::max(), DType::i64), select(less(x, 0), -size, size));
}

}  // namespace

Sorted sort(const Tensor& x, int dim, bool descending) {
  return top_k(x, dim, x.size(dimension_of(x, dim)), descending);
}

Sorted top_k(const Tensor& x, int dim, const Index& count, bool largest) {
  const Tensor lines = move_dimension(x, dim, -1);
  if (is_below(count, 0) || is_below(lines.size(-1), count))
    reject("{} has no {} elements along dimension {}", to_string(x.type()), to_string(count), dim);
  const Index spare = lines.size(-1) - count;
  if (!is_nonnegative(spare))
    add_check(full(x.graph(), {}, less(Scalar::index(spare), 0)),
              fmt::format("{}: there are too few elements to choose from", x.graph().label()));
  const Tensor keys =
      elementwise(lines, [&](const Scalar& e) { return largest ? bit_not(key_of(e)) : key_of(e); });
  const Tensor order = add_node(x.graph(), Sort{keys.id(), min(count, lines.size(-1))})[0];
  const Tensor indices = is_nonnegative(spare) ? order : slice(order, -1, 0, count);
  const Tensor values = gather_elements(lines, indices, -1, IndexRange::unchecked);
  return {move_dimension(values, -1, dim), move_dimension(indices, -1, dim)};
}

}  // namespace vitrail
