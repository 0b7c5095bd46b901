#include "onnx/known_tensor.h"

#include <algorithm>
#include <cmath>

#include "graph/rewrite.h"
#include "graph/tensor.h"
#include "onnx/fraction.h"
#include "support/error.h"

namespace vitrail::onnx {
namespace {

bool is_constant(const Scalar& x) { return x.op() == Op::constant; }

/// A constant holds an f32 as a double, and a kernel would round it.
Scalar rounded_constant(double value, DType type) {
  return Scalar::constant(type == DType::f32 ? static_cast<float>(value) : value, type);
}

/// Of a whole number that is divided or multiplied by a constant, as floats.
std::optional<Fraction> as_fraction(const Scalar& x) {
  if ((x.op() != Op::divide && x.op() != Op::multiply) || !is_float(x.type())) return std::nullopt;
  const bool swaps = x.op() == Op::multiply && is_constant(x.operand(0));
  const std::optional<Index> size = as_size(x.operand(swaps ? 1 : 0));
  const Scalar& factor = x.operand(swaps ? 0 : 1);
  if (!size || !is_constant(factor)) return std::nullopt;
  return x.op() == Op::divide ? Fraction::quotient(*size, factor.value())
                              : Fraction::product(*size, factor.value());
}

/// Every point of the extents, in row-major order.
std::vector<Axes> points_of(std::span<const int64_t> extents) {
  std::vector<Axes> points(std::ranges::count(extents, 0) > 0 ? 0 : 1);
  for (const int64_t extent : extents) {
    std::vector<Axes> longer;
    for (const Axes& point : points) {
      for (int64_t index = 0; index < extent; ++index) longer.push_back(join(point, {index}));
    }
    points = std::move(longer);
  }
  return points;
}

class Evaluator {
 public:
  Evaluator(const Graph& graph, Assumptions& assume) : values(graph.value_count()), assume_(assume) {}

  void run(const Compute& compute, const std::vector<ValueId>& results) {
    std::vector<int64_t> shape;
    std::vector<int64_t> reduced;
    for (const Index& extent : compute.extents)
      (shape.size() < compute.rank ? shape : reduced).push_back(assume_.fix(extent));
    for (const ValueId result : results) values[result].shape = shape;
    for (const Axes& point : points_of(shape)) {
      const std::vector<Scalar> tuple =
          compute.combiner ? folded(compute, point, reduced) : terms_at(compute, point);
      for (std::size_t i = 0; i < results.size(); ++i) values[results[i]].elements.push_back(tuple[i]);
    }
  }

  std::vector<KnownTensor> values;

 private:
  std::vector<Scalar> terms_at(const Compute& compute, const Axes& point) {
    std::vector<Scalar> tuple;
    for (const Scalar& term : compute.terms) tuple.push_back(known(compose(term, point)));
    return tuple;
  }

  std::vector<Scalar> folded(const Compute& compute, const Axes& point, std::span<const int64_t> reduced) {
    std::vector<Scalar> tuple = compute.combiner->identity;
    for (const Axes& inner : points_of(reduced)) {
      std::vector<Scalar> arguments = tuple;
      std::ranges::copy(terms_at(compute, join(point, inner)), std::back_inserter(arguments));
      std::ranges::transform(compute.combiner->combine, tuple.begin(),
                             [&](const Scalar& combine) { return known(call(combine, arguments)); });
    }
    return tuple;
  }

  Scalar known(const Scalar& root) {
    return rewrite(root, [&](const Scalar& x) { return settled(x); });
  }

  /// The operands are known elements.
  Scalar settled(const Scalar& x) {
    switch (x.op()) {
      case Op::constant: return x.type() == DType::f32 ? rounded_constant(x.value(), x.type()) : x;
      case Op::index: return x;
      case Op::inside: return truth(assume_.at_least(x.index(), 0));
      case Op::load: return load(x);
      default: break;
    }
    if (const std::optional<Scalar> result = of_sizes(x)) return *result;
    if (const std::optional<Scalar> result = of_fraction(x)) return *result;
    return as_fraction(x) ? x : fixed(x, assume_);
  }

  /// Exporters write a rounded quotient of sizes in floats.
  std::optional<Scalar> of_fraction(const Scalar& x) {
    const bool rounds = x.op() == Op::floor || x.op() == Op::ceil || x.op() == Op::trunc ||
                        (x.op() == Op::cast && (x.type() == DType::i64 || x.type() == DType::i32));
    const std::optional<Fraction> fraction = rounds ? as_fraction(x.operand(0)) : std::nullopt;
    if (!fraction || !fraction->rounds_exactly(assume_)) return std::nullopt;
    return typed(x.op() == Op::ceil ? fraction->ceil() : fraction->floor(), x.type());
  }

  Scalar load(const Scalar& x) {
    const Access& access = x.access();
    const KnownTensor& tensor = values[access.value];
    Axes indices = access.indices;
    for (std::size_t i = 0; i < access.lookups.size(); ++i)
      indices[access.lookups[i]] += as_size(x.operand(i)).value_or(-largest_size);
    bool valid =
        std::ranges::all_of(access.valid, [&](const Index& margin) { return assume_.at_least(margin, 0); });
    int64_t offset = 0;
    for (std::size_t dim = 0; valid && dim < indices.size(); ++dim) {
      const int64_t index = assume_.fix(indices[dim]);
      valid = index >= 0 && index < tensor.shape[dim];
      offset = (offset * tensor.shape[dim]) + index;
    }
    return valid ? tensor.elements[offset] : Scalar::constant(0, x.type());
  }

  std::optional<Scalar> of_sizes(const Scalar& x) {
    const std::optional<Index> a = operand_size(x, x.operands().front());
    const std::optional<Index> b = operand_size(x, x.operands().back());
    if (!a || !b) return std::nullopt;
    switch (x.op()) {
      case Op::less: return truth(!assume_.at_least(*a, *b));
      case Op::less_equal: return truth(assume_.at_least(*b, *a));
      case Op::equal: return truth(assume_.equal(*a, *b));
      default: break;
    }
    const std::optional<Index> result = arithmetic(x.op(), *a, *b);
    return result ? typed(*result, x.type()) : std::nullopt;
  }

  /// An extreme starts from an identity that no size reaches.
  static std::optional<Index> operand_size(const Scalar& x, const Scalar& operand) {
    const bool orders = x.op() >= Op::min && x.op() <= Op::equal;
    if (orders && is_constant(operand) && std::abs(operand.value()) > static_cast<double>(largest_size))
      return operand.value() > 0 ? 2 * largest_size : -2 * largest_size;
    return as_size(operand);
  }

  std::optional<Index> arithmetic(Op op, const Index& a, const Index& b) {
    switch (op) {
      case Op::cast:
      case Op::rounded:
      case Op::round:
      case Op::floor:
      case Op::ceil:
      case Op::trunc: return a;
      case Op::negate: return 0 - a;
      case Op::abs: return assume_.max(a, 0 - a);
      case Op::add: return a + b;
      case Op::subtract: return a - b;
      case Op::multiply: return a * b;
      case Op::min: return assume_.min(a, b);
      case Op::max: return assume_.max(a, b);
      case Op::quotient:
      case Op::remainder: break;
      default: return std::nullopt;
    }
    if (!is_nonnegative(b) || !assume_.at_least(b, 1)) return std::nullopt;
    const Index quotient = assume_.at_least(a, 0) ? a / b : 0 - ((0 - a) / b);
    return op == Op::quotient ? quotient : a - (quotient * b);
  }

  /// Empty if the type might not hold the number exactly.
  std::optional<Scalar> typed(const Index& number, DType type) {
    if (type == DType::boolean) return truth(!assume_.equal(number, 0));
    if (std::abs(assume_.example(number)) > largest_size) return std::nullopt;
    if (type == DType::i32 || type == DType::f32) {
      const int64_t largest = type == DType::i32 ? INT32_MAX : 1 << 24;
      if (!assume_.at_least(largest, number) || !assume_.at_least(number, -largest)) return std::nullopt;
    } else if (type != DType::i64 && type != DType::f64) {
      return std::nullopt;
    }
    return cast(Scalar::index(number), type);
  }

  static Scalar truth(bool holds) { return Scalar::constant(holds ? 1 : 0, DType::boolean); }

  Assumptions& assume_;
};

/// For scans, sorts and scatters, which shapes seldom need.
std::vector<KnownTensor> interpret_fixed(const Graph& graph, const std::vector<KnownTensor>& inputs,
                                         Assumptions& assume) {
  for (int symbol = 0; symbol < graph.symbols().size(); ++symbol) assume.fix(Index::symbol(symbol));
  std::vector<ExactTensor> exact;
  for (const KnownTensor& input : inputs) {
    exact.push_back({graph.type(graph.inputs()[exact.size()]).element, input.shape});
    for (const Scalar& element : input.elements)
      exact.back().elements.push_back(Number::of(fixed(element, assume)));
  }
  std::vector<KnownTensor> outputs;
  std::ranges::transform(interpret(graph, exact, assume.example_sizes()), std::back_inserter(outputs),
                         KnownTensor::from);
  return outputs;
}

}  // namespace

KnownTensor KnownTensor::from(const ExactTensor& tensor) {
  KnownTensor known{tensor.shape};
  for (const Number& number : tensor.elements) {
    known.elements.push_back(is_float(tensor.type) ? rounded_constant(number.real, tensor.type)
                                                   : Scalar::integer(number.integer, tensor.type));
  }
  return known;
}

std::optional<Index> as_size(const Scalar& element) {
  if (element.op() == Op::index) return element.index();
  if (element.op() == Op::cast && element.operand(0).op() == Op::index) return element.operand(0).index();
  if (!is_constant(element)) return std::nullopt;
  const double value = element.value();
  if (value != std::trunc(value) || std::abs(value) > static_cast<double>(largest_size)) return std::nullopt;
  return static_cast<int64_t>(value);
}

Scalar fixed(const Scalar& element, Assumptions& assume) {
  if (is_constant(element)) return element;
  if (element.op() == Op::index) return Scalar::integer(assume.fix(element.index()), DType::i64);
  std::vector<Scalar> operands;
  for (const Scalar& operand : element.operands()) operands.push_back(fixed(operand, assume));
  const Scalar result = element.with_operands(operands);
  ensure(is_constant(result), "an operation on constants is a constant");
  return result.type() == DType::f32 ? rounded_constant(result.value(), result.type()) : result;
}

std::vector<KnownTensor> evaluate_known(const Graph& graph, const std::vector<KnownTensor>& inputs,
                                        Assumptions& assume) {
  Evaluator evaluator(graph, assume);
  for (std::size_t position = 0; position < inputs.size(); ++position)
    evaluator.values[graph.inputs()[position]] = inputs[position];
  for (const Node& node : graph.nodes()) {
    if (const auto* compute = std::get_if<Compute>(&node.operation)) {
      evaluator.run(*compute, node.results);
    } else if (!std::holds_alternative<Input>(node.operation)) {
      return interpret_fixed(graph, inputs, assume);
    }
  }
  std::vector<KnownTensor> outputs;
  for (const Output& output : graph.outputs()) outputs.push_back(evaluator.values[output.value]);
  return outputs;
}

}  // namespace vitrail::onnx
