#include "photonic/file/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>
#include <numbers>

#include "graph/number.h"
#include "graph/rewrite.h"
#include "support/error.h"
#include "support/spelling.h"
#include "support/text.h"

namespace vitrail::photonic {
namespace {

constexpr std::size_t most_characters = 2000;
constexpr int most_depth = 32;

using Operands = std::vector<Scalar>;

Scalar number(double value) { return Scalar::constant(value, DType::f32); }
Scalar one_if(const Scalar& condition) { return cast(condition, DType::f32); }

/// A small whole exponent becomes products, which are faster and exact about signs.
Scalar power(const Scalar& base, const Scalar& exponent) {
  if (exponent.is_constant(0.5)) return sqrt(base);
  const double count = exponent.op() == Op::constant ? std::abs(exponent.value()) : 0;
  if (count < 1 || count > 16 || count != std::floor(count)) return pow(base, exponent);
  Scalar product = base;
  for (int factors = 1; factors < count; ++factors) product = product * base;
  return exponent.value() < 0 ? 1 / product : product;
}

struct Function {
  std::size_t arity;
  std::function<Scalar(const Operands&)> apply;
};

const std::map<std::string_view, Function>& functions() {
  static const auto all = [] {
    std::map<std::string_view, Function> named{
        {"if", {3, [](const Operands& x) { return select(x[0], x[1], x[2]); }}},
        {"clamp", {3, [](const Operands& x) { return minimum(maximum(x[0], x[1]), x[2]); }}},
        {"mod", {2, [](const Operands& x) { return x[0] - x[1] * floor(x[0] / x[1]); }}},
        {"pow", {2, [](const Operands& x) { return power(x[0], x[1]); }}},
        {"sign", {1, [](const Operands& x) { return one_if(less(0, x[0])) - one_if(less(x[0], 0)); }}},
        {"log10", {1, [](const Operands& x) { return log(x[0]) * std::numbers::log10e; }}},
        {"log2", {1, [](const Operands& x) { return log(x[0]) * std::numbers::log2e; }}},
    };
    const auto add = [&](std::size_t arity, std::initializer_list<Op> ops) {
      for (const Op op : ops)
        named[name_of(op)] = {arity, [op](const Operands& x) { return Scalar::apply(op, x); }};
    };
    add(1, {Op::abs, Op::round, Op::floor, Op::ceil, Op::sqrt, Op::exp, Op::log, Op::tanh, Op::sigmoid,
            Op::erf, Op::sin, Op::cos, Op::tan, Op::asin, Op::acos, Op::atan, Op::sinh, Op::cosh});
    add(2, {Op::min, Op::max, Op::atan2});
    return named;
  }();
  return all;
}

/// Recursive descent, with a method for each precedence from the loosest down.
class Parser {
 public:
  Parser(std::string_view text, std::span<const std::string_view> variables)
      : text_(text), variables_(variables) {}

  Scalar whole() {
    const Scalar result = comparison();
    if (skip_spaces() < text_.size()) fail(position_, "expected an operator or the end");
    return result;
  }

 private:
  Scalar comparison() {
    Scalar left = sum();
    if (accept("<=")) return one_if(less_equal(left, sum()));
    if (accept(">=")) return one_if(less_equal(sum(), left));
    if (accept("<")) return one_if(less(left, sum()));
    if (accept(">")) return one_if(less(sum(), left));
    if (accept("==")) return one_if(equal(left, sum()));
    if (accept("!=")) return 1 - one_if(equal(left, sum()));
    return left;
  }

  Scalar sum() {
    for (Scalar result = product();;) {
      if (accept("+")) {
        result = result + product();
      } else if (accept("-")) {
        result = result - product();
      } else {
        return result;
      }
    }
  }

  Scalar product() {
    for (Scalar result = factor();;) {
      if (accept("*")) {
        result = result * factor();
      } else if (accept("/")) {
        result = result / factor();
      } else {
        return result;
      }
    }
  }

  /// Every cycle of the grammar passes through here.
  Scalar factor() {
    if (++depth_ > most_depth) fail(position_, fmt::format("more than {} levels of nesting", most_depth));
    Scalar result = accept("-") ? -factor() : accept("+") ? factor() : atom();
    if (accept("^") || accept("**")) result = power(result, factor());
    --depth_;
    return result;
  }

  Scalar atom() {
    if (accept("(")) {
      const Scalar inner = comparison();
      expect(")");
      return inner;
    }
    const std::size_t start = position_;
    if (is_next(std::isdigit) || text_.substr(start).starts_with('.')) return literal();
    while (is_next(std::isalnum) || text_.substr(position_).starts_with('_')) ++position_;
    if (position_ == start) fail(start, "expected a number, a name or '('");
    const std::string name = lower_case(text_.substr(start, position_ - start));
    return functions().contains(name) || peek("(") ? application(name, start) : variable(name, start);
  }

  Scalar literal() {
    double value = 0;
    const auto [stop, error] = std::from_chars(text_.data() + position_, text_.data() + text_.size(), value);
    if (error != std::errc()) fail(position_, "expected a number");
    position_ = stop - text_.data();
    return number(value);
  }

  Scalar variable(const std::string& name, std::size_t start) const {
    if (name == "pi") return number(std::numbers::pi);
    const auto found = std::ranges::find(variables_, name);
    if (found == variables_.end()) {
      fail(start, fmt::format("unknown variable '{}'", name),
           fmt::format("; this one may use {}", fmt::join(variables_, ", ")));
    }
    return Scalar::argument(static_cast<int>(found - variables_.begin()), DType::f32);
  }

  Scalar application(const std::string& name, std::size_t start) {
    const auto found = functions().find(name);
    if (found == functions().end()) {
      std::vector<std::string_view> names;
      for (const auto& known : functions()) names.push_back(known.first);
      fail(start, fmt::format("unknown function '{}'", name), suggest_spelling(name, names));
    }
    expect("(");
    Operands operands{comparison()};
    while (accept(",")) operands.push_back(comparison());
    expect(")");
    const auto& [arity, apply] = found->second;
    if (operands.size() != arity) {
      fail(start, fmt::format("{} takes {} argument{}, not {},", name, arity, arity == 1 ? "" : "s",
                              operands.size()));
    }
    return apply(operands);
  }

  bool is_next(int (*is_kind)(int)) const {
    return position_ < text_.size() && is_kind(static_cast<unsigned char>(text_[position_])) != 0;
  }
  std::size_t skip_spaces() {
    while (is_next(std::isspace)) ++position_;
    return position_;
  }
  bool peek(std::string_view token) { return text_.substr(skip_spaces()).starts_with(token); }
  bool accept(std::string_view token) {
    if (!peek(token)) return false;
    position_ += token.size();
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) fail(position_, fmt::format("expected '{}'", token));
  }
  [[noreturn]] static void fail(std::size_t position, std::string_view problem, std::string_view hint = {}) {
    reject("{} at column {} of the formula{}", problem, position + 1, hint);
  }

  std::string_view text_;
  std::span<const std::string_view> variables_;
  std::size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace

Scalar parse_formula(std::string_view text, std::span<const std::string_view> variables) {
  if (text.size() > most_characters)
    reject("the formula has {} characters, and the limit is {}", text.size(), most_characters);
  return Parser(text, variables).whole();
}

FormulaEvaluator::FormulaEvaluator(const Scalar& formula) {
  std::map<Digest, std::size_t> positions;
  for (const Scalar& operation : subexpressions(formula)) {
    positions[operation.digest()] = steps_.size();
    Step& step = steps_.emplace_back(Step{operation});
    for (const Scalar& operand : operation.operands())
      step.operands.push_back(positions.at(operand.digest()));
  }
}

double FormulaEvaluator::operator()(std::span<const double> arguments) {
  for (Step& step : steps_) step.value = static_cast<float>(value_of(step, arguments));
  return steps_.back().value;
}

double FormulaEvaluator::value_of(const Step& step, std::span<const double> arguments) const {
  const Scalar& operation = step.operation;
  const auto operand = [&](std::size_t position) { return steps_[step.operands[position]].value; };
  switch (operation.op()) {
    case Op::constant: return operation.value();
    case Op::argument: return arguments[operation.position()];
    case Op::cast: return operand(0) != 0 ? 1 : 0;  // To a condition, or from one.
    case Op::select: return operand(operand(0) != 0 ? 1 : 2);
    default:
      return apply_op(operation.op(), DType::f32, {operand(0)}, {operand(step.operands.size() - 1)})
          .as_double(operation.type());
  }
}

}  // namespace vitrail::photonic
