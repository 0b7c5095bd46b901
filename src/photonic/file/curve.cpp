#include "photonic/file/curve.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "graph/rewrite.h"
#include "photonic/file/formula.h"
#include "support/error.h"

namespace vitrail::photonic {
namespace {

constexpr std::size_t most_points = 65536;
/// `Block::dot` resolves a fixed share of an operand's bound, so a wide range would blur the small values.
constexpr double most_operand = 8;
constexpr double last_step = 1e6;

struct Range {
  CurveVariable variable;
  std::string_view name;
  double least = 0;
  double most = 0;
  bool is_whole = false;
};

double bound_or_one(const Curve& transfer) { return transfer.is_given() ? transfer.bound : 1; }

/// The signal comes first.
std::vector<Range> domain_of(Signal signal, const Hardware& hardware) {
  using enum CurveVariable;
  const auto terms = static_cast<double>(hardware.core.block);
  const double largest_sum =
      terms * bound_or_one(hardware.custom.input) * bound_or_one(hardware.custom.weight);
  const Range channels{channel, "channel", 0, terms - 1, true};
  const Range ports{port, "port", 0, static_cast<double>(hardware.core.tile_columns() - 1), true};
  std::vector<Range> domain;
  switch (signal) {
    case Signal::input: domain = {{level, "x", -1, 1}, channels}; break;
    case Signal::weight: domain = {{level, "w", -1, 1}, channels, ports}; break;
    case Signal::reading:
      domain = {{level, "z", -largest_sum, largest_sum}, {x_sum, "x_sum", -terms, terms},
                {w_sum, "w_sum", -terms, terms},         {x_norm, "x_norm", 0, std::sqrt(terms)},
                {w_norm, "w_norm", 0, std::sqrt(terms)}, ports};
      break;
  }
  domain.insert(domain.end(), {{step, "step", 0, last_step, true},
                               {mismatch, "mismatch", -most_deviations, most_deviations},
                               {block, "block", terms, terms}});
  return domain;
}

Scalar argument(CurveVariable variable) { return Scalar::argument(static_cast<int>(variable), DType::f32); }

void check_magnitude(double value, Signal signal, const auto& place) {
  if (std::isnan(value)) reject("it is not a number{}", place());
  if (std::isinf(value)) reject("it is infinite{}", place());
  if (signal != Signal::reading && std::abs(value) > most_operand)
    reject("it is {:g}{}, but full scale is 1 and the limit is {}", value, place(), most_operand);
}

double bound_of_table(const Curve& curve, Signal signal, bool is_noise) {
  const auto& table = curve.table;
  if (table.size() < 2 || table.size() > most_points)
    reject("a table has from 2 to {} points, not {}", most_points, table.size());
  const double first = table.front()[0];
  const double last = table.back()[0];
  const bool is_too_wide = first < -2 || last > 2;
  const bool is_too_narrow = !is_noise && (first > -1 || last < 1);
  if (signal != Signal::reading && (is_too_wide || is_too_narrow))
    reject("the table's arguments must go from -1 to 1, not from {} to {}", first, last);
  double bound = 0;
  for (std::size_t i = 0; i < table.size(); ++i) {
    const double x = table[i][0];
    const double y = table[i][1];
    // These two limits keep every slope within f32.
    if (i > 0 && x - table[i - 1][0] < 1e-12) reject("the table has two points at {}", x);
    if (std::max(std::abs(x), std::abs(y)) > 1e12) reject("the table's point [{}, {}] is beyond 1e12", x, y);
    if (is_noise && y < 0)
      reject("a standard deviation cannot be negative, but the table has {} at {}", y, x);
    check_magnitude(y, signal, [&] { return fmt::format(" at {}", x); });
    bound = std::max(bound, std::abs(y));
  }
  return bound;
}

/// The values at which the signal is tried: an even grid, and the converter's own levels.
std::vector<double> signal_values(Signal signal, const Range& range, const Core& core) {
  const auto bits = signal == Signal::input ? core.input_bits : core.weight_bits;
  std::vector<double> values;
  const auto add_levels = [&](int64_t count) {
    for (int64_t level = -count; level <= count; ++level)
      values.push_back(range.most * static_cast<double>(level) / static_cast<double>(count));
  };
  add_levels(2000);
  if (signal != Signal::reading && bits) add_levels(largest_code(*bits));
  return values;
}

/// Half of the draws are the ends or zero, where formulas fail and peak most often.
double draw(const Range& range, std::mt19937& random) {
  const double share = std::ldexp(static_cast<double>(random()), -32);
  const double anywhere = std::lerp(range.least, range.most, share);
  const std::array choices{range.least, range.most, std::clamp(0.0, range.least, range.most),
                           anywhere,    anywhere,   std::lerp(range.least, range.most, std::pow(share, 8))};
  const double value = choices[random() % choices.size()];
  return range.is_whole ? std::round(value) : value;
}

using Point = std::array<double, static_cast<std::size_t>(CurveVariable::w_norm) + 1>;

std::string describe(const Point& point, const std::vector<Range>& domain, const Scalar& expression) {
  const std::vector<Scalar> parts = subexpressions(expression);
  std::vector<std::string> used;
  for (const Range& range : domain) {
    if (std::ranges::count(parts, argument(range.variable).digest(), &Scalar::digest) != 0)
      used.push_back(fmt::format("{} = {:g}", range.name, point[static_cast<std::size_t>(range.variable)]));
  }
  return used.empty() ? "" : fmt::format(" at {}", fmt::join(used, ", "));
}

double bound_of_formula(std::string_view formula, Signal signal, bool is_noise, const Hardware& hardware) {
  const Scalar expression = expression_of(formula, signal);
  if (is_noise && expression.op() == Op::constant && expression.value() < 0)
    reject("a standard deviation cannot be negative");
  FormulaEvaluator evaluate(expression);
  const std::vector<Range> domain = domain_of(signal, hardware);
  const std::vector<double> values = signal_values(signal, domain[0], hardware.core);
  constexpr std::size_t free_draws = 4000;
  std::mt19937 random;
  double bound = 0;
  for (std::size_t trial = 0; trial < values.size() + free_draws; ++trial) {
    Point point{};
    for (const Range& range : domain) point[static_cast<std::size_t>(range.variable)] = draw(range, random);
    if (trial < values.size()) point[static_cast<std::size_t>(CurveVariable::level)] = values[trial];
    const double value = evaluate(point);
    check_magnitude(value, signal, [&] { return describe(point, domain, expression); });
    bound = std::max(bound, std::abs(value));
  }
  return bound;
}

}  // namespace

std::string_view name_of(Signal signal) { return domain_of(signal, {})[0].name; }

Scalar expression_of(std::string_view formula, Signal signal) {
  std::vector<std::string_view> names;
  std::vector<Scalar> arguments;
  for (const Range& range : domain_of(signal, {})) {
    names.push_back(range.name);
    arguments.push_back(argument(range.variable));
  }
  return call(parse_formula(formula, names), arguments);
}

void check_curve(Curve& curve, Signal signal, bool is_noise, const Hardware& hardware) {
  curve.bound = curve.formula.empty() ? bound_of_table(curve, signal, is_noise)
                                      : bound_of_formula(curve.formula, signal, is_noise, hardware);
}

}  // namespace vitrail::photonic
