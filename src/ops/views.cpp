#include "ops/views.h"

#include "graph/print.h"
#include "ops/definition.h"
#include "ops/element_types.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Which position of a slice of `size` elements is at `position`, and the conditions under which one is.
std::pair<Index, std::vector<Index>> slice_position(const Index& position, const Index& start,
                                                    const Index& size, int64_t step) {
  const Index distance = step > 0 ? position - start : start - position;
  const Index own = distance / std::abs(step);
  return {own, join(within(own, size), {0 - (distance % std::abs(step))})};
}

void require_step(int64_t step) {
  if (step == 0 || step == std::numeric_limits<int64_t>::min())
    reject("a slice cannot have the step {}", step);
}

void require_strides(const Shape& shape, const Shape& strides) {
  require_sizes("a strided view", shape);
  if (strides.size() != shape.size())
    reject("a view of {} cannot have the strides {}", to_string(shape), to_string(strides));
}

Tensor flatten(const Tensor& x) { return reshape(x, {product(x.shape())}); }

/// `kept` is given each element's column less its row.
Tensor mask_diagonals(const Tensor& x, const std::function<Scalar(const Index&)>& kept) {
  if (x.rank() < 2) reject("{} holds no matrices", to_string(x.type()));
  const Tensor mask =
      compute(x.graph(), take_last(x.shape(), 2), [&](const Axes& i) { return kept(i[1] - i[0]); });
  return elementwise({mask, x}, [](const Scalars& e) { return select(e[0], e[1], 0); });
}

}  // namespace

Tensor strided_slice(const Tensor& x, int dim, const Index& start, const Index& size, int64_t step) {
  dim = dimension_of(x, dim);
  require_step(step);
  const Shape shape = with_entry(x.shape(), dim, size);
  require_sizes("a slice", shape);
  return apply_linear(
      fmt::format("slice{{dim {}, start {}, size {}, step {}}}", dim, to_string(start), to_string(size),
                  step),
      x,
      [=](const Tensor& whole) {
        return compute(whole.graph(), shape, [&](const Axes& i) {
          const Index position = start + (i[dim] * step);
          return whole.at(with_entry(i, dim, position), within(position, whole.size(dim)));
        });
      },
      [=](const Tensor& g, const TensorType& whole) {
        return compute(g.graph(), whole.shape, [&](const Axes& i) {
          const auto [own, valid] = slice_position(i[dim], start, size, step);
          return g.at(with_entry(i, dim, own), valid);
        });
      });
}

Tensor replace_slice(const Tensor& base, const Tensor& part, int dim, const Index& start, int64_t step) {
  dim = dimension_of(base, dim);
  require_step(step);
  if (part.rank() != base.rank() || part.shape() != with_entry(base.shape(), dim, part.size(dim)))
    reject("{} is no slice of {} along dimension {}", to_string(part.type()), to_string(base.type()), dim);
  return compute(base.graph(), base.shape(), [&](const Axes& i) {
    const auto [own, valid] = slice_position(i[dim], start, part.size(dim), step);
    return select(Scalar::inside(valid), cast(part.at(with_entry(i, dim, own), valid), base.element()),
                  base.at(i));
  });
}

Tensor flip(const Tensor& x, const std::vector<int>& dims) {
  Tensor flipped = x;
  for (const int dim : dimensions_of(x, dims))
    flipped = strided_slice(flipped, dim, x.size(dim) - 1, x.size(dim), -1);
  return flipped;
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  require_sizes("a broadcast", shape);
  require_broadcast("an operand", x, shape);
  return apply_linear(
      fmt::format("broadcast{{{}}}", to_string(shape)), x,
      [shape](const Tensor& from) {
        return compute(from.graph(), shape, [&](const Axes& i) { return from.broadcast_at(i); });
      },
      [](const Tensor& g, const TensorType& from) { return sum_to_shape(g, from.shape); });
}

Tensor tile(const Tensor& x, const Shape& repeats) {
  if (repeats.size() < x.rank()) reject("cannot repeat {} by {}", to_string(x.type()), to_string(repeats));
  Tensor tiled = reshape(x, join(Shape(repeats.size() - x.rank(), 1), x.shape()));
  for (int dim = 0; dim < repeats.size(); ++dim) {
    if (repeats[dim] == 1) continue;
    const Shape shape = tiled.shape();
    const Tensor copies = broadcast_to(reshape(tiled, spliced(shape, dim, {1, shape[dim]})),
                                       spliced(shape, dim, {repeats[dim], shape[dim]}));
    tiled = reshape(copies, with_entry(shape, dim, repeats[dim] * shape[dim]));
  }
  return tiled;
}

Tensor as_strided(const Tensor& x, const Shape& shape, const Shape& strides, const Index& offset) {
  require_strides(shape, strides);
  const Tensor flat = flatten(x);
  return compute(x.graph(), shape, [&](const Axes& i) {
    const Index position = offset + dot(i, strides);
    return flat.at({position}, within(position, flat.size(0)));
  });
}

Tensor replace_strided(const Tensor& base, const Tensor& part, const Shape& strides, const Index& offset) {
  require_strides(part.shape(), strides);
  const Tensor positions = compute(base.graph(), part.shape(),
                                   [&](const Axes& i) { return Scalar::index(offset + dot(i, strides)); });
  return reshape(scatter(flatten(base), positions, part, 0, {}, IndexRange::unchecked), base.shape());
}

Tensor diagonal(const Tensor& x, int64_t offset, int first, int second) {
  first = dimension_of(x, first);
  second = dimension_of(x, second);
  if (first == second) reject("a diagonal needs two dimensions, and was given {} twice", first);
  const Index row = max(0 - Index(offset), 0);
  const Index column = max(Index(offset), 0);
  const Index length = max(min(x.size(first) - row, x.size(second) - column), 0);
  const Tensor matrices = move_dimension(move_dimension(x, first, -1), second - (first < second ? 1 : 0), -1);
  return compute(x.graph(), join(drop_last(matrices.shape(), 2), {length}), [&](const Axes& i) {
    return matrices.at(join(drop_last(i), {i.back() + row, i.back() + column}));
  });
}

Tensor triangle(const Tensor& x, Triangle side, const Index& offset) {
  return mask_diagonals(x, [&](const Index& own) {
    return Scalar::inside(side == Triangle::upper ? own - offset : offset - own);
  });
}

Tensor triangle(const Tensor& x, Triangle side, const Tensor& offset) {
  require_integers("a triangle's offset", offset);
  const Scalar limit = only_element("a triangle's offset", offset);
  return mask_diagonals(x, [&](const Index& own) {
    return side == Triangle::upper ? less_equal(limit, Scalar::index(own))
                                   : less_equal(Scalar::index(own), limit);
  });
}

Tensor iota(Graph& graph, const Index& count, DType type, const Scalar& start, const Scalar& step) {
  require_sizes("a range", {count});
  const DType wide = is_float(type) ? DType::f64 : DType::i64;
  return compute(graph, {count},
                 [&](const Axes& i) { return cast(start + (cast(Scalar::index(i[0]), wide) * step), type); });
}

}  // namespace vitrail
