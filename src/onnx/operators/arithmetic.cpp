
#include <numbers>

#include "onnx/operators/operands.h"
#include "ops/functions.h"

namespace vitrail::onnx {
namespace {

using Unary = Scalar (*)(const Scalar&);
using Binary = Scalar (*)(const Scalar&, const Scalar&);

enum class Takes : std::uint8_t { anything, floats, integers };

DType checked_element(const Tensors& operands, Takes takes) {
  const DType type = common_element(operands);
  if (takes != Takes::anything && is_float(type) != (takes == Takes::floats))
    reject("it does not take {}", name_of(type));
  return type;
}

auto unary(Unary function, Takes takes = Takes::anything) {
  return [=](const Call& call) {
    checked_element({call.input(0)}, takes);
    return map(call, call.input(0), function);
  };
}

auto real_function(Op op) {
  return [=](const Call& call) {
    return map(call, floats(call.input(0)), [=](const Scalar& x) { return Scalar::apply(op, {x}); });
  };
}

Tensor apply_binary(const Call& call, Binary function, Takes takes, std::optional<DType> result = {}) {
  const Tensors operands{call.input(0), call.input(1)};
  const DType type = checked_element(operands, takes);
  return map(call, operands, result.value_or(type), [=](const Scalars& x) { return function(x[0], x[1]); });
}

auto binary(Binary function, Takes takes = Takes::anything) {
  return [=](const Call& call) { return apply_binary(call, function, takes); };
}

auto comparison(Binary function) {
  return [=](const Call& call) { return apply_binary(call, function, Takes::anything, DType::boolean); };
}

Scalar plus(const Scalar& a, const Scalar& b) { return a + b; }

/// The operand of a binary node that is not the one number `value`, if the other is. Otherwise absent.
Tensor operand_beside(const Call& call, float value, bool commutes) {
  for (const int position : {1, 0}) {
    const std::optional<Scalar> constant = call.constant(call.input(position));
    if (constant && constant->is_constant(value) && (position == 1 || commutes))
      return call.input(1 - position);
  }
  return {};
}

/// The x of a node that gives `erf(x / sqrt(2)) + 1`. Otherwise absent.
Tensor normal_argument(const Call& add) {
  constexpr float root = std::numbers::sqrt2_v<float>;
  const Tensor odd = operand_beside(add, 1, true);
  const Call* erf = odd ? add.producer(odd, "Erf") : nullptr;
  if (erf == nullptr) return {};
  if (const Call* divide = erf->producer(erf->input(0), "Div")) return operand_beside(*divide, root, false);
  const Call* multiply = erf->producer(erf->input(0), "Mul");
  return multiply != nullptr ? operand_beside(*multiply, root / 2, true) : Tensor();
}

/// Exporters spell GELU with erf, which takes twice the work of the normal distribution function.
Tensor add(const Call& call) {
  const Tensor sum = apply_binary(call, plus, Takes::anything);
  const Tensor x = sum.element() == DType::f32 ? normal_argument(call) : Tensor();
  return x ? reshape(map(call, x, [](const Scalar& y) { return 2 * normal_cdf(y); }), sum.shape()) : sum;
}

/// Folds the inputs two at a time, so that no expression grows with their number.
Tensor folded(const Call& call, Binary function) {
  const Tensors operands = call.inputs();
  const DType type = arithmetic_type(common_element(operands));
  Tensor result = operands[0];
  for (const Tensor& operand : std::span(operands).subspan(1))
    result = map(call, {result, operand}, type, [=](const Scalars& x) { return function(x[0], x[1]); });
  return result;
}

auto variadic(Binary function) {
  return [=](const Call& call) { return cast(folded(call, function), call.input(0).element()); };
}

Tensor mean(const Call& call) {
  const auto count = static_cast<double>(call.inputs().size());
  return map(call, {folded(call, plus)}, floats(call.input(0)).element(),
             [=](const Scalars& x) { return x[0] / count; });
}

Scalar divide(const Scalar& a, const Scalar& b) { return is_float(a.type()) ? a / b : quotient(a, b); }

Tensor raise(const Call& call) {
  const DType type = call.input(0).element();
  const bool mixed = is_float(type) != is_float(call.input(1).element());
  return map(call, {call.input(0), call.input(1)}, type, [&](const Scalars& x) {
    if (!mixed) return power(x[0], x[1]);
    // An integer base needs f64, or the result may fall just short of the integer that it should be.
    return is_float(type) ? power(x[0], cast(x[1], arithmetic_type(type)))
                          : power(cast(x[0], DType::f64), x[1]);
  });
}

Tensor shift(const Call& call) {
  const auto function = call.choice<Binary>("direction", {{"LEFT", shift_left}, {"RIGHT", shift_right}});
  return apply_binary(call, function, Takes::integers);
}

Tensor where(const Call& call) {
  if (call.input(0).element() != DType::boolean) reject("its condition must be boolean");
  return map(call, {call.input(0), call.input(1), call.input(2)},
             common_element({call.input(1), call.input(2)}),
             [](const Scalars& x) { return select(x[0], x[1], x[2]); });
}

Tensor clip(const Call& call) {
  Tensor x = call.input(0);
  for (const auto& [name, position, bound] : {std::tuple{"min", 1, Op::max}, {"max", 2, Op::min}}) {
    Tensor limit = as_scalar(call, call.optional_input(position));
    if (call.opset < 11 && call.has(name))
      limit = full(call.graph, {}, Scalar::constant(call.real(name, 0), x.element()));
    if (limit)
      x = map(call, {x, limit}, common_element({x, limit}),
              [op = bound](const Scalars& y) { return Scalar::apply(op, y); });
  }
  return x;
}

Tensor test_nan(const Call& call) {
  return map(call, {floats(call.input(0))}, DType::boolean, [](const Scalars& x) { return is_nan(x[0]); });
}

Tensor test_infinity(const Call& call) {
  const auto counts = [&](std::string_view name) {
    return Scalar::constant(call.flag(name, true) ? 1 : 0, DType::boolean);
  };
  return map(call, {floats(call.input(0))}, DType::boolean, [&](const Scalars& x) {
    return both(is_inf(x[0]), select(less(x[0], 0), counts("detect_negative"), counts("detect_positive")));
  });
}

Tensor reinterpret_bits(const Call& call) {
  const DType from = call.input(0).element();
  const DType to = call.element("to");
  if (size_of(from) != size_of(to)) reject("{} and {} differ in size", name_of(from), name_of(to));
  const auto storage = [](DType type) { return type == DType::boolean ? DType::u8 : type; };
  return map(call, {call.input(0)}, to,
             [&](const Scalars& x) { return bitcast(cast(x[0], storage(from)), storage(to)); });
}

}  // namespace

OperatorRows arithmetic_rows() {
  return {
      {"Abs", 1, unary(vitrail::abs)},
      {"Neg", 1, unary([](const Scalar& x) { return -x; })},
      {"Sign", 9, unary(sign)},
      {"Reciprocal", 1, unary([](const Scalar& x) { return 1 / x; }, Takes::floats)},
      {"Not", 1, unary(logical_not, Takes::integers)},
      {"BitwiseNot", 18, unary(bit_not, Takes::integers)},
      {"Erf", 9, unary(vitrail::erf)},
      {"Acos", 7, real_function(Op::acos)},
      {"Acosh", 9, real_function(Op::acosh)},
      {"Asin", 7, real_function(Op::asin)},
      {"Asinh", 9, real_function(Op::asinh)},
      {"Atan", 7, real_function(Op::atan)},
      {"Atanh", 9, real_function(Op::atanh)},
      {"Ceil", 1, real_function(Op::ceil)},
      {"Cos", 7, real_function(Op::cos)},
      {"Cosh", 9, real_function(Op::cosh)},
      {"Exp", 1, real_function(Op::exp)},
      {"Expm1", 29, real_function(Op::expm1)},
      {"Floor", 1, real_function(Op::floor)},
      {"Log1p", 29, real_function(Op::log1p)},
      {"Round", 11, real_function(Op::round)},
      {"Sigmoid", 1, real_function(Op::sigmoid)},
      {"Sin", 7, real_function(Op::sin)},
      {"Sinh", 9, real_function(Op::sinh)},
      {"Sqrt", 1, real_function(Op::sqrt)},
      {"Tan", 7, real_function(Op::tan)},
      {"Tanh", 1, real_function(Op::tanh)},
      {"Add", 7, add},
      {"Sub", 7, binary([](const Scalar& a, const Scalar& b) { return a - b; })},
      {"Mul", 7, binary([](const Scalar& a, const Scalar& b) { return a * b; })},
      {"Div", 7, binary(divide)},
      {"Mod", 10,
       [](const Call& call) {
         return binary(call.flag("fmod") ? Binary{vitrail::remainder} : modulo)(call);
       }},
      {"Pow", 7, raise},
      {"And", 7, binary(both, Takes::integers)},
      {"Or", 7, binary(logical_or, Takes::integers)},
      {"Xor", 7, binary(logical_xor, Takes::integers)},
      {"BitwiseAnd", 18, binary(bit_and, Takes::integers)},
      {"BitwiseOr", 18, binary(bit_or, Takes::integers)},
      {"BitwiseXor", 18, binary(bit_xor, Takes::integers)},
      {"BitShift", 11, shift},
      {"Equal", 7, comparison(equal)},
      {"Less", 7, comparison(less)},
      {"LessOrEqual", 12, comparison(less_equal)},
      {"Greater", 7, comparison([](const Scalar& a, const Scalar& b) { return less(b, a); })},
      {"GreaterOrEqual", 12, comparison([](const Scalar& a, const Scalar& b) { return less_equal(b, a); })},
      {"Max", 1, variadic(maximum)},
      {"Min", 1, variadic(minimum)},
      {"Sum", 1, variadic(plus)},
      {"Mean", 1, mean},
      {"Where", 9, where},
      {"Clip", 1, clip},
      {"IsNaN", 9, test_nan},
      {"IsInf", 10, test_infinity},
      {"Cast", 6, [](const Call& call) { return cast(call.input(0), call.element("to")); }},
      {"CastLike", 15, [](const Call& call) { return cast(call.input(0), call.input(1).element()); }},
      {"BitCast", 26, reinterpret_bits},
  };
}

}  // namespace vitrail::onnx
