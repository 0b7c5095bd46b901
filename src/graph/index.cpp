#include "graph/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "support/error.h"

namespace vitrail {
namespace {

using Factor = Index::Factor;
using Term = Index::Term;

std::strong_ordering compare_factor(const Factor& a, const Factor& b) {
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.kind == Factor::Kind::variable) return a.variable <=> b.variable;
  return a.operands == b.operands ? std::strong_ordering::equal : *a.operands <=> *b.operands;
}

bool factor_less(const Factor& a, const Factor& b) { return compare_factor(a, b) < 0; }

std::strong_ordering compare_factors(const Term& a, const Term& b) {
  return std::lexicographical_compare_three_way(a.factors.begin(), a.factors.end(), b.factors.begin(),
                                                b.factors.end(), compare_factor);
}

int64_t times(int64_t a, int64_t b) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) reject("a size or index overflows 64 bits: {} x {}", a, b);
  return result;
}

int64_t apply_to_numbers(Factor::Kind kind, int64_t a, int64_t b) {
  // A divisor is zero only as the size of an empty tensor, whose indices are never used.
  if (kind == Factor::Kind::quotient) return floor_div(a, std::max<int64_t>(b, 1));
  return kind == Factor::Kind::min ? std::min(a, b) : std::max(a, b);
}

Mask variables_in_factor(const Factor& factor, Variable::Kind kind) {
  if (factor.operands)
    return variables_in(factor.operands->first, kind) | variables_in(factor.operands->second, kind);
  return factor.variable.kind == kind ? bit(factor.variable.id) : 0;
}

bool factor_is_nonnegative(const Factor& factor) {
  if (!factor.operands) return true;
  const auto& [a, b] = *factor.operands;
  if (factor.kind == Factor::Kind::quotient) return is_nonnegative(a);
  if (factor.kind == Factor::Kind::min) return is_nonnegative(a) && is_nonnegative(b);
  return is_nonnegative(a) || is_nonnegative(b);
}

std::string factor_text(const Factor& factor) {
  if (!factor.operands)
    return fmt::format("{}{}", "sic"[static_cast<int>(factor.variable.kind)], factor.variable.id);
  const char* name = "div";
  if (factor.kind != Factor::Kind::quotient) name = factor.kind == Factor::Kind::min ? "min" : "max";
  return fmt::format("{}({}, {})", name, to_string(factor.operands->first),
                     to_string(factor.operands->second));
}

}  // namespace

Index::Index(Variable variable) : Index(0, {Term{1, {Factor{Factor::Kind::variable, variable, nullptr}}}}) {}

Index::Index(int64_t constant, std::vector<Term> terms) : constant_(constant) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return compare_factors(a, b) < 0; });
  std::vector<Term> merged;
  merged.reserve(terms.size());
  for (Term& term : terms) {
    if (term.factors.empty()) {
      constant_ += term.coefficient;
    } else if (!merged.empty() && compare_factors(merged.back(), term) == 0) {
      merged.back().coefficient += term.coefficient;
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  if (!merged.empty()) terms_ = std::make_shared<const std::vector<Term>>(std::move(merged));
}

Index Index::opaque(Factor::Kind kind, const Index& a, const Index& b) {
  return {0, {Term{1, {Factor{kind, {}, std::make_shared<const std::pair<Index, Index>>(a, b)}}}}};
}

std::optional<int> Index::as_variable(Variable::Kind kind) const {
  if (constant_ != 0 || terms().size() != 1) return std::nullopt;
  const Term& term = terms()[0];
  const Factor& factor = term.factors[0];
  if (term.coefficient != 1 || term.factors.size() != 1 || factor.operands || factor.variable.kind != kind) {
    return std::nullopt;
  }
  return factor.variable.id;
}

Index operator+(const Index& a, const Index& b) {
  if (a.is_constant() || b.is_constant()) {
    Index sum = a.is_constant() ? b : a;
    sum.constant_ = a.constant_ + b.constant_;
    return sum;
  }
  std::vector<Term> terms(*a.terms_);
  terms.insert(terms.end(), b.terms_->begin(), b.terms_->end());
  return {a.constant_ + b.constant_, std::move(terms)};
}

Index operator*(const Index& a, const Index& b) {
  if (a == 1) return b;
  if (b == 1) return a;
  std::vector<Term> terms;
  for (const Term& left : a.terms()) {
    if (b.constant_ != 0) terms.push_back({times(left.coefficient, b.constant_), left.factors});
    for (const Term& right : b.terms()) {
      Term& term = terms.emplace_back(Term{times(left.coefficient, right.coefficient), {}});
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), factor_less);
    }
  }
  if (a.constant_ != 0) {
    for (const Term& right : b.terms())
      terms.push_back({times(a.constant_, right.coefficient), right.factors});
  }
  return {times(a.constant_, b.constant_), std::move(terms)};
}

Index operator/(const Index& a, const Index& b) {
  if (b == 1 || a == 0) return a;
  if (b == 0) return 0;
  if (a == b) return 1;
  const bool monomial =
      b.is_constant() || (b.constant_ == 0 && b.terms().size() == 1 && b.terms()[0].coefficient > 0);
  if (!monomial) return Index::opaque(Factor::Kind::quotient, a, b);

  const Term divisor = b.is_constant() ? Term{b.constant_, {}} : b.terms()[0];
  ensure(divisor.coefficient > 0, "an index is divided by a positive size");
  std::vector<Term> exact;
  std::vector<Term> rest;
  for (const Term& term : a.terms()) {
    if (term.coefficient % divisor.coefficient != 0 ||
        !std::ranges::includes(term.factors, divisor.factors, factor_less)) {
      rest.push_back(term);
      continue;
    }
    Term& part = exact.emplace_back(Term{term.coefficient / divisor.coefficient, {}});
    std::ranges::set_difference(term.factors, divisor.factors, std::back_inserter(part.factors), factor_less);
  }
  const int64_t whole = b.is_constant() ? floor_div(a.constant_, b.constant_) : 0;
  Index quotient(whole, std::move(exact));
  const Index remainder(a.constant_ - (whole * b.constant_), std::move(rest));
  if (remainder.is_constant() && (b.is_constant() || remainder == 0)) return quotient;
  if (remainder == -1) return quotient - 1;
  // Rounding a size up is often written with its negative. This form shows the sign of the result.
  const auto falls = [](const Term& term) { return term.coefficient < 0; };
  if (b.is_constant() && axes_in(remainder) == 0 && std::ranges::all_of(remainder.terms(), falls))
    return quotient - ((b - 1 - remainder) / b);
  return quotient + Index::opaque(Factor::Kind::quotient, remainder, b);
}

Index min(const Index& a, const Index& b) {
  if (is_nonnegative(b - a)) return a;
  if (is_nonnegative(a - b)) return b;
  return Index::opaque(Factor::Kind::min, std::min(a, b), std::max(a, b));
}

Index max(const Index& a, const Index& b) {
  if (is_nonnegative(b - a)) return b;
  if (is_nonnegative(a - b)) return a;
  return Index::opaque(Factor::Kind::max, std::min(a, b), std::max(a, b));
}

std::strong_ordering operator<=>(const Index& a, const Index& b) {
  if (a.constant_ != b.constant_ || a.terms_ == b.terms_) return a.constant_ <=> b.constant_;
  const auto left = a.terms();
  const auto right = b.terms();
  return std::lexicographical_compare_three_way(
      left.begin(), left.end(), right.begin(), right.end(), [](const Term& x, const Term& y) {
        return x.coefficient != y.coefficient ? x.coefficient <=> y.coefficient : compare_factors(x, y);
      });
}

Index product(std::span<const Index> factors) {
  return std::accumulate(factors.begin(), factors.end(), Index(1), std::multiplies());
}

Shape dense_strides(std::span<const Index> shape) {
  Shape strides(shape.size(), 1);
  for (std::size_t dim = shape.size(); dim > 1; --dim) strides[dim - 2] = strides[dim - 1] * shape[dim - 1];
  return strides;
}

Index dot(std::span<const Index> indices, std::span<const Index> strides) {
  return std::inner_product(indices.begin(), indices.end(), strides.begin(), Index(0));
}

std::vector<Index> axis_range(int first, int count) {
  std::vector<Index> axes;
  axes.reserve(count);
  for (int axis = first; axis < first + count; ++axis) axes.push_back(Index::axis(axis));
  return axes;
}

Index apply(Factor::Kind kind, const Index& a, const Index& b) {
  if (kind == Factor::Kind::quotient) return a / b;
  return kind == Factor::Kind::min ? min(a, b) : max(a, b);
}

Index substitute(const Index& index, const std::function<Index(Variable)>& replacement) {
  Index sum = index.constant_part();
  for (const Term& term : index.terms()) {
    Index part = term.coefficient;
    for (const Factor& factor : term.factors) {
      part *= factor.operands ? apply(factor.kind, substitute(factor.operands->first, replacement),
                                      substitute(factor.operands->second, replacement))
                              : replacement(factor.variable);
    }
    sum += part;
  }
  return sum;
}

Index compose(const Index& index, std::span<const Index> indices) {
  return substitute(index, [&](Variable variable) {
    return variable.kind == Variable::Kind::axis ? indices[variable.id] : Index(variable);
  });
}

int64_t evaluate(const Index& index, const Bindings& bindings) {
  int64_t sum = index.constant_part();
  for (const Term& term : index.terms()) {
    int64_t part = term.coefficient;
    for (const Factor& factor : term.factors) {
      if (factor.operands) {
        part = times(part, apply_to_numbers(factor.kind, evaluate(factor.operands->first, bindings),
                                            evaluate(factor.operands->second, bindings)));
        continue;
      }
      const auto [kind, id] = factor.variable;
      const auto& others = kind == Variable::Kind::axis ? bindings.axes : bindings.counters;
      part = times(part, kind == Variable::Kind::symbol ? bindings.symbols[id] : others[id]);
    }
    sum += part;
  }
  return sum;
}

Mask variables_in(const Index& index, Variable::Kind kind) {
  Mask mask = 0;
  for (const Term& term : index.terms()) {
    for (const Factor& factor : term.factors) mask |= variables_in_factor(factor, kind);
  }
  return mask;
}

std::optional<Index> stride_along(const Index& index, int axis) {
  const Variable variable{Variable::Kind::axis, axis};
  if (!has(axes_in(index), axis)) return Index(0);
  const Index stride =
      substitute(index, [&](Variable other) { return Index(other) + (other == variable ? 1 : 0); }) - index;
  return axes_in(stride) == 0 ? std::optional(stride) : std::nullopt;
}

bool has_constant_strides(const Index& index) {
  return std::ranges::all_of(index.terms(), [](const Term& term) {
    const auto varies = [](const Factor& factor) {
      return variables_in_factor(factor, Variable::Kind::axis) != 0;
    };
    const auto is_opaque = [&](const Factor& factor) { return factor.operands && varies(factor); };
    return std::ranges::count_if(term.factors, varies) <= 1 && std::ranges::none_of(term.factors, is_opaque);
  });
}

bool is_nonnegative(const Index& index) {
  return index.constant_part() >= 0 && std::ranges::all_of(index.terms(), [](const Term& term) {
           return term.coefficient > 0 && std::ranges::all_of(term.factors, factor_is_nonnegative);
         });
}

Digest digest_of(const Index& index) {
  Digest digest{1, static_cast<std::uint64_t>(index.constant_part())};
  for (const Term& term : index.terms()) {
    digest.add(Digest{term.factors.size(), static_cast<std::uint64_t>(term.coefficient)});
    for (const Factor& factor : term.factors) {
      if (factor.operands) {
        digest.add(factor.kind)
            .add(digest_of(factor.operands->first))
            .add(digest_of(factor.operands->second));
      } else {
        digest.add(Digest{1U + static_cast<unsigned>(factor.variable.kind),
                          static_cast<unsigned>(factor.variable.id)});
      }
    }
  }
  return digest;
}

std::string to_string(const Index& index) {
  std::string text;
  const auto append = [&](int64_t coefficient, std::vector<std::string> parts) {
    if (!text.empty()) text += coefficient < 0 ? " - " : " + ";
    if (text.empty() && coefficient < 0) text += "-";
    if (std::abs(coefficient) != 1 || parts.empty())
      parts.insert(parts.begin(), std::to_string(std::abs(coefficient)));
    text += fmt::format("{}", fmt::join(parts, "*"));
  };
  for (const Term& term : index.terms()) {
    std::vector<std::string> parts;
    std::ranges::transform(term.factors, std::back_inserter(parts), factor_text);
    append(term.coefficient, std::move(parts));
  }
  if (index.constant_part() != 0 || text.empty()) append(index.constant_part(), {});
  return text;
}

std::string to_string(std::span<const Index> indices) {
  std::vector<std::string> parts;
  for (const Index& index : indices) parts.push_back(to_string(index));
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace vitrail
