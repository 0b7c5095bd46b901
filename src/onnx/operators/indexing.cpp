#include "ops/indexing.h"

#include "graph/print.h"
#include "onnx/operators/operands.h"
#include "ops/functions.h"
#include "ops/views.h"

namespace vitrail::onnx {
namespace {

Tensor indices_of(const Call& call, int position) {
  const Tensor indices = call.input(position);
  if (indices.element() != DType::i64 && indices.element() != DType::i32)
    reject("its indices must be i32 or i64, and are {}", to_string(indices.type()));
  return indices;
}

/// Indices that are known at import are checked then. One alone gives a view.
Tensor gather_along(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor indices = indices_of(call, 1);
  const int dim = axis_of(call, x, 0);
  const KnownTensor* known = call.known(indices);
  if (known == nullptr) return gather(x, indices, dim);
  Shape positions;
  for (const Scalar& element : known->elements) {
    const Index index = as_size(element).value_or(largest_size);
    positions.push_back(call.assume.at_least(index, 0) ? index : index + x.size(dim));
    if (!call.assume.at_least(positions.back(), 0) || call.assume.at_least(positions.back(), x.size(dim)))
      reject("the index {} is out of range for axis {} of {}", fixed(element, call.assume).integer_value(),
             dim, to_string(x.type()));
  }
  if (positions.size() == 1) {
    Shape shape = x.shape();
    shape.insert(shape.erase(shape.begin() + dim), indices.rank(), 1);
    return reshape(slice(x, dim, positions[0], 1), shape);
  }
  const Tensor from_start = elementwise(
      indices, [&](const Scalar& i) { return select(less(i, 0), i + Scalar::index(x.size(dim)), i); });
  return gather(x, from_start, dim, IndexRange::unchecked);
}

/// Off the axis, indices may be shorter than the data, but not longer.
Tensor element_indices(const Call& call, const Tensor& x, int dim) {
  const Tensor indices = indices_of(call, 1);
  for (int other = 0; other < x.rank(); ++other) {
    if (indices.rank() != x.rank() ||
        (other != dim && !call.assume.at_least(x.size(other), indices.size(other))))
      reject("the indices {} do not fit {}", to_string(indices.type()), to_string(x.type()));
  }
  return indices;
}

Tensor gather_by_element(const Call& call) {
  const Tensor x = call.input(0);
  const int dim = axis_of(call, x, 0);
  return gather_elements(x, element_indices(call, x, dim), dim);
}

/// The last dimension of the indices has a coordinate for each of some dimensions of `x`, after `shared`.
Tensor coordinates(const Call& call, const Tensor& x, int64_t shared) {
  const Tensor indices = fixed_from(call, indices_of(call, 1), -1);
  if (shared < 0 || shared >= indices.rank() || shared + indices.size(-1).constant_part() > x.rank())
    reject("the indices {} do not fit {}", to_string(indices.type()), to_string(x.type()));
  Shape shape = indices.shape();
  std::copy_n(x.shape().begin(), shared, shape.begin());
  return conform(call, indices, shape);
}

Tensor gather_by_coordinates(const Call& call) {
  const int64_t shared = call.integer("batch_dims", 0);
  return gather_nd(call.input(0), coordinates(call, call.input(0), shared), static_cast<int>(shared));
}

using Scatterer = std::function<Tensor(const Tensor& base, const Tensor& updates, ScatterCombine combine)>;

Tensor reduce_into(const Call& call, const Tensor& updates, const Scatterer& scatter_into) {
  const Tensor base = call.input(0);
  const DType type = common_element({base, updates});
  if (!call.has("reduction") || call.text("reduction") != "mean") {
    return scatter_into(
        base, updates,
        call.choice<ScatterCombine>(
            "reduction",
            {{"none", {}}, {"add", Op::add}, {"mul", Op::multiply}, {"max", Op::max}, {"min", Op::min}}));
  }
  const DType wide = is_float(type) ? DType::f64 : (is_unsigned(type) ? DType::u64 : DType::i64);
  const Scalar one = Scalar::constant(1, wide);
  const Tensor sums = scatter_into(cast(base, wide), cast(updates, wide), Op::add);
  const Tensor counts =
      scatter_into(full(call.graph, base.shape(), one), full(call.graph, updates.shape(), one), Op::add);
  return map(call, {sums, counts}, type,
             [&](const Scalars& x) { return is_float(type) ? x[0] / x[1] : floor_divide(x[0], x[1]); });
}

Tensor scatter_by_element(const Call& call) {
  const int dim = axis_of(call, call.input(0), 0);
  const Tensor indices = element_indices(call, call.input(0), dim);
  return reduce_into(call, conform(call, call.input(2), indices.shape()),
                     [&](const Tensor& base, const Tensor& updates, ScatterCombine combine) {
                       return scatter_elements(base, indices, updates, dim, combine);
                     });
}

Tensor scatter_by_coordinates(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor indices = coordinates(call, x, 0);
  const Shape shape =
      join(drop_last(indices.shape()), std::span(x.shape()).subspan(indices.size(-1).constant_part()));
  return reduce_into(call, conform(call, call.input(2), shape),
                     [&](const Tensor& base, const Tensor& updates, ScatterCombine combine) {
                       return scatter_nd(base, indices, updates, combine);
                     });
}

/// Reads `x` at `indices`, with a computed position along `dim`. One outside `x` gives zero.
Scalar read_at(const Tensor& x, Axes indices, int dim, const Scalar& position) {
  indices[dim] = 0;
  return Scalar::load({x.id(), std::move(indices), {}, {dim}}, x.element(), {position});
}

Tensor update_cache(const Call& call) {
  const Tensor cache = call.input(0);
  const int dim = axis_of(call, cache, -2);
  Shape shape = cache.shape();
  shape[dim] = call.input(1, cache.rank()).size(dim);
  const Tensor update = conform(call, call.input(1), shape);
  common_element({cache, update});
  if (dim == 0 || !call.assume.at_least(cache.size(dim), shape[dim]))
    reject("its update does not fit the cache along axis {}", dim);
  const bool wraps = call.choice<bool>("mode", {{"linear", false}, {"circular", true}});
  Tensor starts = call.has(2) ? conform(call, indices_of(call, 2), {cache.size(0)})
                              : full(call.graph, {cache.size(0)}, Scalar::index(0));
  if (!wraps && call.has(2))
    starts = checked_indices(starts, cache.size(dim) - shape[dim] + 1, IndexRange::from_zero);
  return compute(call.graph, cache.shape(), [&](const Axes& i) {
    Scalar position = Scalar::index(i[dim]) - starts(i[0]);
    if (wraps) position = modulo(position, Scalar::index(cache.size(dim)));
    const Scalar is_new = both(less_equal(0, position), less(position, Scalar::index(shape[dim])));
    return select(is_new, read_at(update, i, dim, position), cache.at(i));
  });
}

Tensor reverse_sequences(const Call& call) {
  const Tensor x = call.input(0);
  const std::vector<int> dims =
      dimensions({call.integer("batch_axis", 1), call.integer("time_axis", 0)}, x.rank());
  const Tensor lengths = checked_indices(conform(call, indices_of(call, 1), {x.size(dims[0])}),
                                         x.size(dims[1]) + 1, IndexRange::from_zero);
  return compute(call.graph, x.shape(), [&](const Axes& i) {
    const Scalar time = Scalar::index(i[dims[1]]);
    const Scalar length = lengths(i[dims[0]]);
    return read_at(x, i, dims[1], select(less(time, length), length - 1 - time, time));
  });
}

Tensor one_hot(const Call& call) {
  const int dim = dimension(call.integer("axis", -1), call.input(0).rank() + 1);
  const Tensor indices = unsqueezed(cast(call.input(0), DType::i64), dim);
  const Tensor values = conform(call, call.input(2), {2});
  const Index depth = is_float(call.input(1).element())
                          ? cast(Scalar(call.real(1)), DType::i32).integer_value()
                          : call.size(1);
  if (!call.assume.at_least(depth, 0)) reject("its depth is negative");
  Shape shape = indices.shape();
  shape[dim] = depth;
  return compute(call.graph, shape, [&](const Axes& i) {
    const Scalar index = indices.broadcast_at(i);
    const Scalar position =
        call.opset < 11 ? index : select(less(index, 0), index + Scalar::index(depth), index);
    return select(equal(position, Scalar::index(i[dim])), values(1), values(0));
  });
}

}  // namespace

OperatorRows indexing_rows() {
  return {
      {"Gather", 1, gather_along},
      {"GatherElements", 11, gather_by_element},
      {"GatherND", 11, gather_by_coordinates},
      {"Scatter", 9, scatter_by_element},
      {"ScatterElements", 11, scatter_by_element},
      {"ScatterND", 11, scatter_by_coordinates},
      {"TensorScatter", 24, update_cache},
      {"ReverseSequence", 10, reverse_sequences},
      {"OneHot", 9, one_hot},
  };
}

}  // namespace vitrail::onnx
