#include "graph/scalar.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/number.h"
#include "support/error.h"

namespace vitrail {

struct Scalar::Node {
  /// Most nodes have neither, and large graphs have many nodes.
  struct Place {
    Index index;
    Access access;
  };

  Op op = Op::constant;
  DType type = DType::f32;
  bool adapts = false;  ///< A constant that has yet to meet an operand.
  std::vector<Scalar> operands;
  double value = 0;
  int64_t integer = 0;
  std::unique_ptr<const Place> place;
  Digest digest;
  Mask axes = 0;

  const Place& place_or_none() const {
    static const Place none;
    return place ? *place : none;
  }
};

namespace {

bool needs_float(Op op) { return (op >= Op::rounded && op <= Op::atan2) || op == Op::divide; }
bool needs_integer(Op op) { return op >= Op::bit_and && op <= Op::shift_right; }
bool keeps_booleans(Op op) { return op >= Op::logical_and && op <= Op::bit_xor; }
bool is_comparison(Op op) { return op >= Op::less && op <= Op::equal; }

DType common_type(DType a, DType b) {
  if (a == b) return a;
  if (is_float(a) || is_float(b)) return a == DType::f64 || b == DType::f64 ? DType::f64 : DType::f32;
  for (const DType type : {DType::i32, DType::u32, DType::i64}) {
    if (is_widening(a, type) && is_widening(b, type)) return type;
  }
  return DType::u64;
}

/// `preferred` if the value is one of its own, or else the nearest wider type.
DType type_that_holds(double value, DType preferred) {
  if (preferred == DType::f64) return preferred;
  for (const DType type :
       {preferred, arithmetic_type(preferred), is_float(preferred) ? DType::f32 : DType::i64}) {
    if (Number::from(value, type).as_double(type) == value) return type;
  }
  return DType::f32;
}

/// Identities that hold for every value, NaN and infinity included, up to the sign of zero.
std::optional<Scalar> without_identity(Op op, const std::vector<Scalar>& x) {
  const double neutral = op == Op::add || op == Op::subtract ? 0 : 1;
  switch (op) {
    case Op::add:
    case Op::multiply:
    case Op::logical_and:
      if (x[0].is_constant(neutral)) return x[1];
      [[fallthrough]];
    case Op::subtract:
    case Op::divide:
      if (x[1].is_constant(neutral)) return x[0];
      break;
    case Op::select:
      if (x[0].op() == Op::constant) return x[0].value() != 0 ? x[1] : x[2];
      if (x[1].digest() == x[2].digest()) return x[1];
      break;
    default: break;
  }
  return std::nullopt;
}

Scalar constant_of(Number number, DType type) {
  return is_float(type) ? Scalar::constant(number.real, type) : Scalar::integer(number.integer, type);
}

}  // namespace

std::string_view name_of(Op op) {
  static constexpr std::array names{
      "constant", "index",    "inside",    "argument", "load",       "cast",        "bitcast",    "negate",
      "abs",      "rounded",  "round",     "floor",    "ceil",       "trunc",       "sqrt",       "exp",
      "log",      "tanh",     "sigmoid",   "erf",      "normal_cdf", "expm1",       "log1p",      "sin",
      "cos",      "tan",      "asin",      "acos",     "atan",       "sinh",        "cosh",       "asinh",
      "acosh",    "atanh",    "erfc",      "pow",      "atan2",      "add",         "subtract",   "multiply",
      "divide",   "quotient", "remainder", "min",      "max",        "less",        "less_equal", "equal",
      "and",      "bit_and",  "bit_or",    "bit_xor",  "shift_left", "shift_right", "select"};
  static_assert(names.size() == static_cast<std::size_t>(Op::select) + 1);
  return names.at(static_cast<std::size_t>(op));
}

DType arithmetic_type(DType type) {
  if (size_of(type) >= 4) return type;
  return is_float(type) ? DType::f32 : DType::i32;
}

bool is_widening(DType from, DType to) {
  if (from == to || from == DType::boolean) return true;
  if ((is_float(from) && !is_float(to)) || (is_unsigned(to) && !is_unsigned(from))) return false;
  return size_of(from) < size_of(to);
}

Scalar::Scalar(Node node) {
  const auto absorb = [&](const Index& index) {
    node.digest.add(digest_of(index));
    node.axes |= axes_in(index);
  };
  node.digest = {(static_cast<unsigned>(node.op) << 8U) | static_cast<unsigned>(node.type),
                 std::bit_cast<std::uint64_t>(node.value)};
  if (node.integer != 0) node.digest.add(node.integer);
  for (const Scalar& operand : node.operands) {
    node.digest.add(operand.digest());
    node.axes |= operand.axes();
  }
  if (node.op == Op::index || node.op == Op::inside) absorb(node.place->index);
  if (node.op == Op::load) {
    node.digest.add(node.place->access.value);
    std::ranges::for_each(node.place->access.indices, absorb);
    std::ranges::for_each(node.place->access.valid, absorb);
    for (const int dim : node.place->access.lookups) node.digest.add(dim);
  }
  node_ = std::make_shared<const Node>(std::move(node));
}

Scalar::Scalar(double value) : Scalar(Node{.adapts = true, .value = value}) {}

Scalar Scalar::constant(double value, DType type) {
  const Number number = Number::from(value, type);
  return is_float(type) ? Scalar(Node{.type = type, .value = number.real}) : integer(number.integer, type);
}

Scalar Scalar::integer(int64_t value, DType type) {
  const Number number = convert({.integer = value}, DType::i64, type);
  return Scalar(Node{.type = type, .value = number.as_double(type), .integer = number.integer});
}

Scalar Scalar::index(Index index) {
  if (index.is_constant()) return integer(index.constant_part(), DType::i64);
  return Scalar(
      Node{.op = Op::index, .type = DType::i64, .place = std::make_unique<Node::Place>(std::move(index))});
}

Scalar Scalar::inside(Index condition) {
  if (is_nonnegative(condition)) return constant(1, DType::boolean);
  if (condition.is_constant()) return constant(0, DType::boolean);
  return Scalar(Node{.op = Op::inside,
                     .type = DType::boolean,
                     .place = std::make_unique<Node::Place>(std::move(condition))});
}

Scalar Scalar::inside(std::span<const Index> conditions) {
  Scalar all = constant(1, DType::boolean);
  for (const Index& condition : conditions) all = both(all, inside(condition));
  return all;
}

Scalar Scalar::argument(int position, DType type) {
  return Scalar(Node{.op = Op::argument, .type = type, .value = static_cast<double>(position)});
}

Scalar Scalar::load(Access access, DType type, std::vector<Scalar> lookups) {
  std::erase_if(access.valid, is_nonnegative);
  if (std::ranges::any_of(access.valid, &Index::is_constant)) return constant(0, type);
  std::ranges::sort(access.valid);
  access.valid.erase(std::unique(access.valid.begin(), access.valid.end()), access.valid.end());
  for (Scalar& lookup : lookups) lookup = cast(lookup, DType::i64);
  return Scalar(Node{.op = Op::load,
                     .type = type,
                     .operands = std::move(lookups),
                     .place = std::make_unique<Node::Place>(0, std::move(access))});
}

Scalar Scalar::apply(Op op, std::vector<Scalar> operands) {
  const std::span values = std::span(operands).subspan(op == Op::select ? 1 : 0);
  std::optional<DType> common;
  for (const Scalar& operand : values) {
    if (!operand.node_->adapts) common = common_type(common.value_or(operand.type()), operand.type());
  }
  DType type = common.value_or(DType::f32);
  if (op != Op::select && !(type == DType::boolean && keeps_booleans(op))) type = arithmetic_type(type);
  for (const Scalar& operand : values) {
    if (operand.node_->adapts) type = type_that_holds(operand.value(), type);
  }
  if (needs_float(op) && type != DType::f64) type = DType::f32;
  if (needs_integer(op) && is_float(type)) reject("{} takes integers, not {}", name_of(op), name_of(type));
  if (op == Op::logical_and) type = DType::boolean;
  for (Scalar& operand : values) operand = cast(operand, type);
  if (op == Op::select) operands[0] = cast(operands[0], DType::boolean);

  if (auto simpler = without_identity(op, operands)) return *simpler;
  const DType result = is_comparison(op) ? DType::boolean : type;
  if (std::ranges::all_of(operands, [](const Scalar& x) { return x.op() == Op::constant; })) {
    return constant_of(apply_op(op, type, Number::of(operands[0]), Number::of(operands.back())), result);
  }
  return Scalar(Node{.op = op, .type = result, .operands = std::move(operands)});
}

Scalar cast(const Scalar& x, DType type) {
  if (x.op() == Op::constant) return constant_of(convert(Number::of(x), x.type(), type), type);
  if (x.type() == type) return x;
  if (x.op() == Op::cast && x.operand(0).type() == type && is_widening(type, x.type())) return x.operand(0);
  return Scalar(Scalar::Node{.op = Op::cast, .type = type, .operands = {x}});
}

Scalar bitcast(const Scalar& x, DType type) {
  if (x.type() == type) return x;
  if (size_of(x.type()) != size_of(type) || x.type() == DType::boolean || type == DType::boolean) {
    reject("the bits of {} cannot be read as {}", name_of(x.type()), name_of(type));
  }
  if (x.op() == Op::constant) return constant_of(reinterpret(Number::of(x), x.type(), type), type);
  return Scalar(Scalar::Node{.op = Op::bitcast, .type = type, .operands = {x}});
}

Scalar Scalar::with_operands(std::vector<Scalar> operands) const {
  if (std::ranges::equal(operands, node_->operands, {}, &Scalar::digest, &Scalar::digest)) return *this;
  if (op() == Op::load) return load(access(), type(), std::move(operands));
  if (op() == Op::bitcast) return bitcast(operands[0], type());
  return op() == Op::cast ? cast(operands[0], type()) : apply(op(), std::move(operands));
}

Op Scalar::op() const { return node_->op; }
DType Scalar::type() const { return node_->type; }
const std::vector<Scalar>& Scalar::operands() const { return node_->operands; }
double Scalar::value() const { return node_->value; }
int64_t Scalar::integer_value() const { return node_->integer; }
int Scalar::position() const { return static_cast<int>(node_->value); }
const Index& Scalar::index() const { return node_->place_or_none().index; }
const Access& Scalar::access() const { return node_->place_or_none().access; }
const Digest& Scalar::digest() const { return node_->digest; }
Mask Scalar::axes() const { return node_->axes; }

}  // namespace vitrail
