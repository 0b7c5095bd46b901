#include "ops/elementwise.h"

#include "graph/operator.h"
#include "graph/print.h"
#include "graph/rewrite.h"
#include "ops/derivative.h"
#include "ops/functions.h"
#include "support/error.h"

namespace vitrail {
namespace {

class Elementwise : public Operator {
 public:
  explicit Elementwise(Scalar function) : function_(std::move(function)) {}

  std::string describe() const override { return fmt::format("elementwise{{{}}}", to_string(function_)); }

  Tensors decompose(const Tensors& operands) const override {
    Shape shape;
    for (const Tensor& operand : operands) shape = broadcast_shapes(shape, operand.shape());
    return {compute(operands[0].graph(), shape, [&](const Axes& i) {
      Scalars elements;
      for (const Tensor& operand : operands) elements.push_back(operand.broadcast_at(i));
      return call(function_, elements);
    })};
  }

  Tensors gradient(const Backward& backward) const override {
    const int count = static_cast<int>(backward.operands.size());
    Tensors operands = backward.operands;
    operands.push_back(backward.result_gradients[0]);
    const Scalars partials =
        derivatives(function_, count, Scalar::argument(count, operands.back().element()));
    Tensors gradients(count);
    for (int i = 0; i < count; ++i) {
      if (!backward.wanted[i]) continue;
      const Scalar partial = cast(partials[i], arithmetic_type(operands[i].element()));
      const Tensor spread = apply_operator(Elementwise(partial), operands)[0];
      gradients[i] = sum_to_shape(spread, operands[i].shape());
    }
    return gradients;
  }

 private:
  Scalar function_;
};

Tensor binary(Op op, const Tensor& a, const Tensor& b) {
  return elementwise({a, b}, [op](const Scalars& x) { return Scalar::apply(op, x); });
}

}  // namespace

Tensor elementwise(const Tensors& operands, const std::function<Scalar(const Scalars&)>& function) {
  Scalars arguments;
  for (int i = 0; i < operands.size(); ++i) arguments.push_back(Scalar::argument(i, operands[i].element()));
  return apply_operator(Elementwise(function(arguments)), operands)[0];
}

Tensor elementwise(const Tensor& x, const std::function<Scalar(const Scalar&)>& function) {
  return elementwise(Tensors{x}, [&](const Scalars& arguments) { return function(arguments[0]); });
}

Tensor operator+(const Tensor& a, const Tensor& b) { return binary(Op::add, a, b); }
Tensor operator-(const Tensor& a, const Tensor& b) { return binary(Op::subtract, a, b); }
Tensor operator*(const Tensor& a, const Tensor& b) { return binary(Op::multiply, a, b); }
Tensor operator/(const Tensor& a, const Tensor& b) { return binary(Op::divide, a, b); }

Tensor cast(const Tensor& x, DType type) {
  return x.element() == type ? x
                             : elementwise(x, [type](const Scalar& element) { return cast(element, type); });
}

Tensor gelu(const Tensor& x) { return elementwise(x, gelu_tanh); }

Tensor full(Graph& graph, Shape shape, const Scalar& value) {
  return compute(graph, std::move(shape), [&](const Axes&) { return value; });
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape shape = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (std::size_t dim = 0; dim < shorter.size(); ++dim) {
    Index& size = shape[shape.size() - shorter.size() + dim];
    if (size == 1) size = shorter[dim];
    if (shorter[dim] != size && shorter[dim] != 1)
      reject("shapes {} and {} do not broadcast", to_string(a), to_string(b));
  }
  return shape;
}

Tensor sum_to_shape(const Tensor& gradient, const Shape& shape) {
  if (gradient.shape() == shape) return gradient;
  const int rank = static_cast<int>(shape.size());
  Shape reduced;
  Axes indices;
  for (int dim = 0; dim < gradient.rank(); ++dim) {
    const int own = dim - (gradient.rank() - rank);
    const bool kept = own >= 0 && shape[own] == gradient.size(dim);
    indices.push_back(Index::axis(kept ? own : rank + static_cast<int>(reduced.size())));
    if (!kept) reduced.push_back(gradient.size(dim));
  }
  return sum_over(gradient.graph(), shape, reduced,
                  [&](const Axes&, const Axes&) { return gradient.at(indices); });
}

}  // namespace vitrail
