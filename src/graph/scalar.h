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
  cast,  ///< To bf16 rounds to nearest even. To an integer truncates, and saturates from a float.
  negate,
  rounded,  ///< Its operand. A product that is added is fused into one operation, unless this stands between.
  abs,
  round,  ///< Ties go to even.
  sqrt,
  exp,
  log,
  tanh,
  sigmoid,
  erf,
  add,
  subtract,
  multiply,
  divide,
  min,  ///< NaN wins, here and in max.
  max,
  less,
  less_equal,
  equal,
  logical_and,
  select,
};

std::string_view name_of(Op op);

/// An immutable expression for one element. Arithmetic is in f32, i32 or i64; narrower operands widen first.
/// Building one folds constants and identities.
class Scalar {
 public:
  /// A constant that takes the type of the operand that it meets, if that holds it; f32 on its own.
  Scalar(double value = 0);
  static Scalar constant(double value, DType type);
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
  double value() const;        ///< Of a constant.
  int position() const;        ///< Of an argument.
  const Index& index() const;  ///< Of `index` and `inside`.
  const Access& access() const;
  /// Equal for expressions of equal form.
  const Digest& digest() const;
  /// Bit i is set if the expression varies along axis i.
  Mask axes() const;

  bool is_constant(double expected) const { return op() == Op::constant && value() == expected; }
  Scalar with_operands(std::vector<Scalar> operands) const;

  friend Scalar cast(const Scalar& x, DType type);

 private:
  struct Node;
  explicit Scalar(Node node);
  std::shared_ptr<const Node> node_;
};

Scalar cast(const Scalar& x, DType type);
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
inline Scalar sqrt(const Scalar& x) { return Scalar::apply(Op::sqrt, {x}); }
inline Scalar exp(const Scalar& x) { return Scalar::apply(Op::exp, {x}); }
inline Scalar log(const Scalar& x) { return Scalar::apply(Op::log, {x}); }
inline Scalar tanh(const Scalar& x) { return Scalar::apply(Op::tanh, {x}); }
inline Scalar sigmoid(const Scalar& x) { return Scalar::apply(Op::sigmoid, {x}); }
inline Scalar erf(const Scalar& x) { return Scalar::apply(Op::erf, {x}); }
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
