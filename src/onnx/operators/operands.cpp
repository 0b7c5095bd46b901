#include "onnx/operators/operands.h"

#include "graph/print.h"

namespace vitrail::onnx {
namespace {

/// The size that `a` and `b` broadcast to, if they do. Two that are both 1 in the example are taken to be
/// equal, which more arguments satisfy.
std::optional<Index> broadcast_size(Assumptions& assume, const Index& a, const Index& b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  if (assume.example(a) == assume.example(b)) {
    assume.equal(a, b);
    return b.terms().size() < a.terms().size() ? b : a;
  }
  if (assume.example(a) != 1 && assume.example(b) != 1) return std::nullopt;
  const bool a_repeats = assume.example(a) == 1;
  assume.fix(a_repeats ? a : b);
  return a_repeats ? b : a;
}

/// `x`, whose dimensions before the last `own` are known to broadcast to `shape`, written so.
Tensor conform_to_broadcast(const Call& call, const Tensor& x, const Shape& shape, int own) {
  Shape written = x.shape();
  auto target = shape.rbegin();
  for (auto size = written.rbegin() + own; size != written.rend(); ++size, ++target) {
    if (*size != 1) *size = call.assume.example(*size) == call.assume.example(*target) ? *target : 1;
  }
  return conform(call, x, written);
}

}  // namespace

Tensor conform(const Call& call, const Tensor& x, const Shape& shape) {
  if (!x || x.shape() == shape) return x;
  if (!std::ranges::equal(x.shape(), shape,
                          [&](const Index& a, const Index& b) { return call.assume.equal(a, b); }))
    reject("an operand must have the shape {}, and is {}", to_string(shape), to_string(x.type()));
  return compute(call.graph, shape, [&](const Axes& i) { return x.at(i); });
}

Tensor conform(const Call& call, const Tensor& x, int dim, const Index& size) {
  Shape shape = x.shape();
  shape[dimension_of(x, dim)] = size;
  return conform(call, x, shape);
}

Tensor fixed_from(const Call& call, const Tensor& x, int first) {
  Shape shape = x.shape();
  for (int dim = std::max(first < 0 ? first + x.rank() : first, 0); dim < x.rank(); ++dim)
    shape[dim] = call.assume.fix(shape[dim]);
  return conform(call, x, shape);
}

Shape broadcast(const Call& call, Tensors& operands, int own) {
  Shape shape;
  for (const Tensor& operand : operands) {
    const Shape sizes = drop_last(operand.shape(), own);
    if (sizes.size() > shape.size()) shape.insert(shape.begin(), sizes.size() - shape.size(), 1);
    for (std::size_t back = 1; back <= sizes.size(); ++back) {
      const auto size = broadcast_size(call.assume, shape[shape.size() - back], sizes[sizes.size() - back]);
      if (!size)
        reject("shapes {} and {} do not broadcast", to_string(operands[0].shape()),
               to_string(operand.shape()));
      shape[shape.size() - back] = *size;
    }
  }
  for (Tensor& operand : operands) operand = conform_to_broadcast(call, operand, shape, own);
  return shape;
}

Tensor broadcastable(const Call& call, const Tensor& x, const Shape& shape) {
  if (!x) return x;
  const auto fits = [&](const Index& size, const Index& target) {
    return call.assume.example(size) == 1 || call.assume.example(size) == call.assume.example(target);
  };
  if (x.rank() > shape.size() || !std::equal(x.shape().rbegin(), x.shape().rend(), shape.rbegin(), fits))
    reject("{} does not broadcast to {}", to_string(x.type()), to_string(shape));
  return conform_to_broadcast(call, x, shape, 0);
}

Tensor map(const Call& call, Tensors operands, DType result,
           const std::function<Scalar(const Scalars&)>& function) {
  const Shape shape = broadcast(call, operands);
  Scalars elements(operands.size());
  Tensors varying;
  std::vector<int> positions;
  for (int i = 0; i < operands.size(); ++i) {
    if (const std::optional<Scalar> constant = call.constant(operands[i])) {
      elements[i] = *constant;
    } else {
      varying.push_back(operands[i]);
      positions.push_back(i);
    }
  }
  const auto element = [&](const Scalars& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) elements[positions[i]] = arguments[i];
    return cast(function(elements), result);
  };
  return varying.empty() ? full(call.graph, shape, element({}))
                         : reshape(elementwise(varying, element), shape);
}

Tensor map(const Call& call, const Tensor& x, const std::function<Scalar(const Scalar&)>& function) {
  return map(call, {x}, x.element(), [&](const Scalars& elements) { return function(elements[0]); });
}

DType common_element(const Tensors& operands) {
  const DType type = operands[0].element();
  for (const Tensor& operand : operands) {
    if (operand && operand.element() != type)
      reject("its operands must have one type, and have {} and {}", name_of(type),
             name_of(operand.element()));
  }
  return type;
}

Tensor widened(const Tensor& x) { return cast(x, arithmetic_type(x.element())); }

Tensor floats(const Tensor& x, int least_rank) {
  if (!is_float(x.element())) reject("it takes floats, and was given {}", to_string(x.type()));
  if (x.rank() < least_rank)
    reject("it takes a tensor of rank {} or more, and was given {}", least_rank, to_string(x.type()));
  return x;
}

Tensor as_scalar(const Call& call, const Tensor& x) {
  return x ? reshape(conform(call, x, Shape(x.rank(), 1)), {}) : x;
}

Tensor unsqueezed(const Tensor& x, int dim) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + dimension(dim, x.rank() + 1), 1);
  return reshape(x, shape);
}

int dimension(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) reject("the axis {} is out of range for rank {}", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::vector<int> dimensions(const std::vector<int64_t>& axes, int rank) {
  std::vector<int> dims;
  for (const int64_t axis : axes) {
    if (std::ranges::count(dims, dimension(axis, rank)) > 0) reject("the axis {} is named twice", axis);
    dims.push_back(dimension(axis, rank));
  }
  return dims;
}

int axis_of(const Call& call, const Tensor& x, int64_t fallback) {
  return dimension(call.integer("axis", fallback), x.rank());
}

int64_t positive(const Call& call, std::string_view name, std::optional<int64_t> fallback) {
  const int64_t value = fallback ? call.integer(name, *fallback) : call.integer(name);
  if (value < 1) reject("its attribute \"{}\" must be positive, and is {}", name, value);
  return value;
}

Index divided(const Call& call, const Index& size, const Index& parts) {
  if (!call.assume.at_least(parts, 1) || !call.assume.equal(size % parts, 0))
    reject("the size {} is not a multiple of {}", to_string(size), to_string(parts));
  return size / parts;
}

}  // namespace vitrail::onnx
