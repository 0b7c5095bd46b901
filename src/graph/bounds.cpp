#include "graph/bounds.h"

namespace vitrail {
namespace {

using Factor = Index::Factor;

Interval multiply(const Interval& a, const Interval& b) {
  if (is_nonnegative(a.low) && is_nonnegative(b.low)) return {a.low * b.low, a.high * b.high};
  if (a.low == a.high && is_nonnegative(a.low)) return {a.low * b.low, a.low * b.high};
  if (b.low == b.high && is_nonnegative(b.low)) return {a.low * b.low, a.high * b.low};
  const Index p = a.low * b.low;
  const Index q = a.low * b.high;
  const Index r = a.high * b.low;
  const Index s = a.high * b.high;
  return {min(min(p, q), min(r, s)), max(max(p, q), max(r, s))};
}

Interval factor_bounds(const Factor& factor, std::span<const Interval> axes) {
  if (!factor.operands) {
    if (factor.variable.kind == Variable::Kind::axis) return axes[factor.variable.id];
    return {factor.variable, factor.variable};
  }
  // All three operations rise with their operands, as a divisor names no axis.
  const Interval a = bounds(factor.operands->first, axes);
  const Interval b = bounds(factor.operands->second, axes);
  return {apply(factor.kind, a.low, b.low), apply(factor.kind, a.high, b.high)};
}

/// (g x + r) / (g d) is x / d, if r stays below g.
Index quotient_of_digits(const Index& a, int64_t divisor, std::span<const Interval> ranges) {
  for (const Index::Term& term : a.terms()) {
    const int64_t base = term.coefficient;
    if (base <= 1 || base >= divisor || divisor % base != 0) continue;
    Index low_digits = a.constant_part() - (floor_div(a.constant_part(), base) * base);
    for (const Index::Term& other : a.terms()) low_digits += other.coefficient % base == 0 ? 0 : Index(other);
    const Interval range = bounds(low_digits, ranges);
    if (is_nonnegative(range.low) && is_nonnegative(base - 1 - range.high))
      return quotient_of_digits((a - low_digits) / base, divisor / base, ranges);
  }
  return a / divisor;
}

Index simplify_factor(const Factor& factor, std::span<const Index> extents) {
  if (!factor.operands) {
    const bool single = factor.variable.kind == Variable::Kind::axis && extents[factor.variable.id] == 1;
    return single ? Index(0) : Index(factor.variable);
  }
  const Index a = simplify(factor.operands->first, extents);
  const Index b = simplify(factor.operands->second, extents);
  const std::vector<Interval> ranges = whole_ranges(extents);
  if (factor.kind == Factor::Kind::quotient) {
    const Index quotient = b.is_constant() ? quotient_of_digits(a, b.constant_part(), ranges) : a / b;
    const Interval range = bounds(quotient, ranges);
    return range.low == range.high ? range.low : quotient;
  }
  const Interval gap = bounds(a - b, ranges);
  const bool is_min = factor.kind == Factor::Kind::min;
  if (is_nonnegative(gap.low)) return is_min ? b : a;
  if (is_nonnegative(0 - gap.high)) return is_min ? a : b;
  return apply(factor.kind, a, b);
}

}  // namespace

Interval bounds(const Index& index, std::span<const Interval> axes) {
  if (axes_in(index) == 0) return {index, index};
  Interval sum{index.constant_part(), index.constant_part()};
  for (const Index::Term& term : index.terms()) {
    Interval part{1, 1};
    for (const Factor& factor : term.factors) part = multiply(part, factor_bounds(factor, axes));
    if (term.coefficient < 0) std::swap(part.low, part.high);
    sum.low += part.low * term.coefficient;
    sum.high += part.high * term.coefficient;
  }
  return sum;
}

std::vector<Interval> whole_ranges(std::span<const Index> extents) {
  std::vector<Interval> ranges;
  ranges.reserve(extents.size());
  for (const Index& extent : extents) ranges.push_back({0, extent - 1});
  return ranges;
}

Index simplify(const Index& index, std::span<const Index> extents) {
  if (const auto axis = index.as_variable(Variable::Kind::axis)) return extents[*axis] == 1 ? 0 : index;
  Index sum = index.constant_part();
  for (const Index::Term& term : index.terms()) {
    Index part = term.coefficient;
    for (const Factor& factor : term.factors) part *= simplify_factor(factor, extents);
    sum += part;
  }
  return sum;
}

}  // namespace vitrail
