#pragma once

#include <compare>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "support/arithmetic.h"
#include "support/bits.h"
#include "support/digest.h"

namespace vitrail {

/// A non-negative integer unknown.
struct Variable {
  enum class Kind : std::uint8_t {
    symbol,   ///< A size that is known when the program runs.
    axis,     ///< An iteration axis of the enclosing node or statement.
    counter,  ///< A kernel's task coordinate or loop counter.
  };
  Kind kind = Kind::symbol;
  int id = 0;

  auto operator<=>(const Variable&) const = default;
};

/// An integer expression, for sizes and index maps alike: a polynomial over variables, floor quotients,
/// minima and maxima, kept in a canonical form. A remainder is written with a quotient, so the two cancel
/// when a reshaped index is linearised again.
class Index {
 public:
  struct Factor {
    enum class Kind : std::uint8_t { variable, quotient, min, max };
    Kind kind = Kind::variable;
    Variable variable;
    std::shared_ptr<const std::pair<Index, Index>> operands;  ///< Unless it is a variable.
  };
  struct Term {
    int64_t coefficient = 1;
    std::vector<Factor> factors;  ///< Sorted, and never empty.
  };

  Index(int64_t constant = 0) : constant_(constant) {}
  Index(Variable variable);
  explicit Index(Term term) : Index(0, {std::move(term)}) {}
  static Index symbol(int id) { return Variable{Variable::Kind::symbol, id}; }
  static Index axis(int id) { return Variable{Variable::Kind::axis, id}; }
  static Index counter(int id) { return Variable{Variable::Kind::counter, id}; }

  int64_t constant_part() const { return constant_; }
  std::span<const Term> terms() const { return terms_ ? std::span(*terms_) : std::span<const Term>(); }
  bool is_constant() const { return !terms_; }
  /// The id, if the whole expression is one variable of this kind.
  std::optional<int> as_variable(Variable::Kind kind) const;

  friend Index operator+(const Index& a, const Index& b);
  friend Index operator*(const Index& a, const Index& b);
  friend Index operator-(const Index& a, const Index& b) { return a + (b * -1); }
  /// Floor division by a positive size.
  friend Index operator/(const Index& a, const Index& b);
  friend Index operator%(const Index& a, const Index& b) { return a - (a / b * b); }
  friend Index min(const Index& a, const Index& b);
  friend Index max(const Index& a, const Index& b);
  Index& operator+=(const Index& other) { return *this = *this + other; }
  Index& operator*=(const Index& other) { return *this = *this * other; }

  /// Compares forms, not values.
  friend std::strong_ordering operator<=>(const Index& a, const Index& b);
  friend bool operator==(const Index& a, const Index& b) { return (a <=> b) == 0; }

 private:
  Index(int64_t constant, std::vector<Term> terms);
  static Index opaque(Factor::Kind kind, const Index& a, const Index& b);

  int64_t constant_ = 0;
  std::shared_ptr<const std::vector<Term>> terms_;
};

using Shape = std::vector<Index>;

inline Index ceil_div(const Index& a, const Index& b) { return (a + b - 1) / b; }
inline Index round_up(const Index& a, const Index& b) { return ceil_div(a, b) * b; }
Index product(std::span<const Index> factors);
Shape dense_strides(std::span<const Index> shape);
Index dot(std::span<const Index> indices, std::span<const Index> strides);
/// The axes `first` to `first + count - 1`.
std::vector<Index> axis_range(int first, int count);

/// Applies a quotient, minimum or maximum.
Index apply(Index::Factor::Kind kind, const Index& a, const Index& b);

Index substitute(const Index& index, const std::function<Index(Variable)>& replacement);
/// Puts `indices[i]` in the place of axis i.
Index compose(const Index& index, std::span<const Index> indices);

struct Bindings {
  std::span<const int64_t> symbols;
  std::span<const int64_t> axes;
  std::span<const int64_t> counters;
};
int64_t evaluate(const Index& index, const Bindings& bindings);

/// Bit i is set if the variable of this kind with id i appears.
Mask variables_in(const Index& index, Variable::Kind kind);
inline Mask axes_in(const Index& index) { return variables_in(index, Variable::Kind::axis); }

/// How much `index` grows with each step along an axis; empty if that depends on any axis.
std::optional<Index> stride_along(const Index& index, int axis);

bool has_constant_strides(const Index& index);

/// True only if the form shows it, for all values of the variables.
bool is_nonnegative(const Index& index);

Digest digest_of(const Index& index);
std::string to_string(const Index& index);
std::string to_string(std::span<const Index> indices);

}  // namespace vitrail
