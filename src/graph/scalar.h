#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "graph/index.h"
#include "support/dtype.h"

namespace vitrail {

/// Names a tensor: a value in a graph, or a buffer in a kernel.
using ValueId = int;

/// The index map of one read. An element that is not valid reads as zero and is never touched.
struct Access {
  ValueId value = -1;
  std::vector<Index> indices;
  std::vector<Index> valid;  ///< Each of these is at least 0 where the element is valid.
  /// A gather: operand i of the load is added to index `lookups[i]`. A sum outside the tensor is not valid.
  std::vector<int> lookups;
};

enum class Op : std::uint8_t {
  constant,
  index,     ///< An index expression, as i64.
  inside,    ///< Whether an index expression is at least 0.
  argument,  ///< A parameter of a combiner or of an elementwise function.
  load,
  /// To f16 or bf16 rounds to f32 and then to nearest even. To an integer wraps; from a float it truncates
  /// and saturates, and NaN gives 0.
  cast,
  bitcast,
  negate,
  abs,
  rounded,  ///< Its operand. A product that is added is fused into one operation, unless this stands between.
  round,    ///< Ties go to even.
  floor,
  ceil,
  trunc,
  sqrt,
  exp,
  log,
  tanh,
  sigmoid,
  erf,
  normal_cdf,  ///< The probability that a standard normal variable is below the operand.
  expm1,
  log1p,
  sin,
  cos,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  erfc,
  pow,
  atan2,
  add,
  subtract,
  multiply,
  divide,     ///< Of floats; integers convert first.
  quotient,   ///< Rounds towards zero. An integer over 0 gives 0, and the least integer over -1 gives itself.
  remainder,  ///< Has the dividend's sign, as `fmod` and `%`. An integer over 0 leaves 0.
  min,        ///< NaN wins, here and in max.
  max,
  less,
  less_equal,
  equal,
  logical_and,
  bit_and,  ///< These three keep booleans boolean.
  bit_or,
  bit_xor,
  shift_left,   ///< A count that is negative or past the width shifts every bit out, here and to the right.
  shift_right,  ///< Keeps the sign of a signed type.
  select,
};

std::string_view name_of(Op op);
/// Whether the operation is a transcendental function, which takes tens of instructions or more.
constexpr bool is_costly(Op op) { return op >= Op::exp && op <= Op::atan2; }

/// An immutable expression for one element. Arithmetic is in 32 or 64 bits; narrower operands widen first, to
/// f32 or i32. Integers wrap. Building one folds constants and identities.
class Scalar {
 public:
  /// A constant that takes the type of the operand that it meets, if that holds it; f32 on its own.
  Scalar(double value = 0);
  static Scalar constant(double value, DType type);
  /// Exact where a double is not. The value wraps to an integer type, so a u64 is given by its bits.
  static Scalar integer(int64_t value, DType type);
  static Scalar index(Index index);
  static Scalar inside(Index condition);
  static Scalar inside(std::span<const Index> conditions);
  static Scalar argument(int position, DType type);
  static Scalar load(Access access, DType type, std::vector<Scalar> lookups = {});
  /// Any operation from `negate` on.
  static Scalar apply(Op op, std::vector<Scalar> operands);

  Op op() const;
  DType type() const;
  const std::vector<Scalar>& operands() const;
  const Scalar& operand(int position) const { return operands()[position]; }
  double value() const;           ///< Of a constant.
  int64_t integer_value() const;  ///< Of a constant that is no float, exactly; of a u64, its bits.
  int position() const;           ///< Of an argument.
  const Index& index() const;     ///< Of `index` and `inside`.
  const Access& access() const;
  /// Equal for expressions of equal form.
  const Digest& digest() const;
  /// Bit i is set if the expression varies along axis i.
  Mask axes() const;

  bool is_constant(double expected) const { return op() == Op::constant && value() == expected; }
  Scalar with_operands(std::vector<Scalar> operands) const;

  friend Scalar cast(const Scalar& x, DType type);
  friend Scalar bitcast(const Scalar& x, DType type);

 private:
  struct Node;
  explicit Scalar(Node node);
  std::shared_ptr<const Node> node_;
};

Scalar cast(const Scalar& x, DType type);
/// The same bits as another type of the same size. Neither type may be boolean.
Scalar bitcast(const Scalar& x, DType type);
/// The type in which arithmetic on this type is done.
DType arithmetic_type(DType type);
/// Whether every value of `from` is a value of `to`.
bool is_widening(DType from, DType to);

inline Scalar operator-(const Scalar& x) { return Scalar::apply(Op::negate, {x}); }
inline Scalar operator+(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::add, {a, b}); }
inline Scalar operator-(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::subtract, {a, b}); }
inline Scalar operator*(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::multiply, {a, b}); }
inline Scalar operator/(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::divide, {a, b}); }
inline Scalar abs(const Scalar& x) { return Scalar::apply(Op::abs, {x}); }
inline Scalar round(const Scalar& x) { return Scalar::apply(Op::round, {x}); }
inline Scalar floor(const Scalar& x) { return Scalar::apply(Op::floor, {x}); }
inline Scalar ceil(const Scalar& x) { return Scalar::apply(Op::ceil, {x}); }
inline Scalar trunc(const Scalar& x) { return Scalar::apply(Op::trunc, {x}); }
inline Scalar sqrt(const Scalar& x) { return Scalar::apply(Op::sqrt, {x}); }
inline Scalar exp(const Scalar& x) { return Scalar::apply(Op::exp, {x}); }
inline Scalar log(const Scalar& x) { return Scalar::apply(Op::log, {x}); }
inline Scalar tanh(const Scalar& x) { return Scalar::apply(Op::tanh, {x}); }
inline Scalar sigmoid(const Scalar& x) { return Scalar::apply(Op::sigmoid, {x}); }
inline Scalar erf(const Scalar& x) { return Scalar::apply(Op::erf, {x}); }
inline Scalar normal_cdf(const Scalar& x) { return Scalar::apply(Op::normal_cdf, {x}); }
inline Scalar expm1(const Scalar& x) { return Scalar::apply(Op::expm1, {x}); }
inline Scalar log1p(const Scalar& x) { return Scalar::apply(Op::log1p, {x}); }
inline Scalar sin(const Scalar& x) { return Scalar::apply(Op::sin, {x}); }
inline Scalar cos(const Scalar& x) { return Scalar::apply(Op::cos, {x}); }
inline Scalar tan(const Scalar& x) { return Scalar::apply(Op::tan, {x}); }
inline Scalar asin(const Scalar& x) { return Scalar::apply(Op::asin, {x}); }
inline Scalar acos(const Scalar& x) { return Scalar::apply(Op::acos, {x}); }
inline Scalar atan(const Scalar& x) { return Scalar::apply(Op::atan, {x}); }
inline Scalar sinh(const Scalar& x) { return Scalar::apply(Op::sinh, {x}); }
inline Scalar cosh(const Scalar& x) { return Scalar::apply(Op::cosh, {x}); }
inline Scalar asinh(const Scalar& x) { return Scalar::apply(Op::asinh, {x}); }
inline Scalar acosh(const Scalar& x) { return Scalar::apply(Op::acosh, {x}); }
inline Scalar atanh(const Scalar& x) { return Scalar::apply(Op::atanh, {x}); }
inline Scalar erfc(const Scalar& x) { return Scalar::apply(Op::erfc, {x}); }
inline Scalar pow(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::pow, {a, b}); }
inline Scalar atan2(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::atan2, {a, b}); }
inline Scalar quotient(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::quotient, {a, b}); }
inline Scalar remainder(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::remainder, {a, b}); }
inline Scalar bit_and(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::bit_and, {a, b}); }
inline Scalar bit_or(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::bit_or, {a, b}); }
inline Scalar bit_xor(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::bit_xor, {a, b}); }
inline Scalar shift_left(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::shift_left, {a, b}); }
inline Scalar shift_right(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::shift_right, {a, b}); }
inline Scalar minimum(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::min, {a, b}); }
inline Scalar maximum(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::max, {a, b}); }
inline Scalar less(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::less, {a, b}); }
inline Scalar less_equal(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::less_equal, {a, b}); }
inline Scalar equal(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::equal, {a, b}); }
inline Scalar both(const Scalar& a, const Scalar& b) { return Scalar::apply(Op::logical_and, {a, b}); }
inline Scalar select(const Scalar& condition, const Scalar& a, const Scalar& b) {
  return Scalar::apply(Op::select, {condition, a, b});
}
/// An index expression as an f32.
inline Scalar real(const Index& index) { return cast(Scalar::index(index), DType::f32); }

}  // namespace vitrail
