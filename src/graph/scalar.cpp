#include "graph/scalar.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/number.h"
#include "support/error.h"

namespace vitrail {

struct Scalar::Node {
  Op op = Op::constant;
  DType type = DType::f32;
  std::vector<Scalar> operands;
  double value = 0;
  bool adapts = false;  ///< A constant that has yet to meet an operand.
  Index index;
  Access access;
  Digest digest;
  Mask axes = 0;
};

namespace {

bool needs_float(Op op) {
  return (op >= Op::round && op <= Op::erf) || op == Op::divide || op == Op::rounded;
}
bool is_comparison(Op op) { return op >= Op::less && op <= Op::equal; }

DType common_type(DType a, DType b) {
  if (a == b) return a;
  if (is_float(a) || is_float(b)) return DType::f32;
  return a == DType::i64 || b == DType::i64 ? DType::i64 : DType::i32;
}

/// `preferred` if the value is one of its own, or else the nearest wider type.
DType type_that_holds(double value, DType preferred) {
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

Number number_of(const Scalar& constant) { return Number::from(constant.value(), constant.type()); }

}  // namespace

std::string_view name_of(Op op) {
  static constexpr std::array names{
      "constant", "index",  "inside", "argument", "load", "cast",       "negate", "rounded", "abs",
      "round",    "sqrt",   "exp",    "log",      "tanh", "sigmoid",    "erf",    "add",     "subtract",
      "multiply", "divide", "min",    "max",      "less", "less_equal", "equal",  "and",     "select"};
  return names.at(static_cast<std::size_t>(op));
}

DType arithmetic_type(DType type) {
  if (is_float(type)) return DType::f32;
  return type == DType::i64 ? DType::i64 : DType::i32;
}

bool is_widening(DType from, DType to) {
  if (from == to || from == DType::boolean) return true;
  if (is_float(from) && !is_float(to)) return false;
  return size_of(from) < size_of(to);
}

Scalar::Scalar(Node node) {
  const auto absorb = [&](const Index& index) {
    node.digest.add(digest_of(index));
    node.axes |= axes_in(index);
  };
  node.digest = {(static_cast<unsigned>(node.op) << 8U) | static_cast<unsigned>(node.type),
                 std::bit_cast<std::uint64_t>(node.value)};
  for (const Scalar& operand : node.operands) {
    node.digest.add(operand.digest());
    node.axes |= operand.axes();
  }
  if (node.op == Op::index || node.op == Op::inside) absorb(node.index);
  if (node.op == Op::load) {
    node.digest.add(node.access.value);
    std::ranges::for_each(node.access.indices, absorb);
    std::ranges::for_each(node.access.valid, absorb);
    for (const int dim : node.access.lookups) node.digest.add(dim);
  }
  node_ = std::make_shared<const Node>(std::move(node));
}

Scalar::Scalar(double value) : Scalar(Node{.value = value, .adapts = true}) {}

Scalar Scalar::constant(double value, DType type) {
  return Scalar(Node{.type = type, .value = Number::from(value, type).as_double(type)});
}

Scalar Scalar::index(Index index) {
  constexpr int64_t exact_in_double = int64_t{1} << 53U;
  if (index.is_constant() && std::abs(index.constant_part()) <= exact_in_double) {
    return constant(static_cast<double>(index.constant_part()), DType::i64);
  }
  return Scalar(Node{.op = Op::index, .type = DType::i64, .index = std::move(index)});
}

Scalar Scalar::inside(Index condition) {
  if (is_nonnegative(condition)) return constant(1, DType::boolean);
  if (condition.is_constant()) return constant(0, DType::boolean);
  return Scalar(Node{.op = Op::inside, .type = DType::boolean, .index = std::move(condition)});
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
  return Scalar(
      Node{.op = Op::load, .type = type, .operands = std::move(lookups), .access = std::move(access)});
}

Scalar Scalar::apply(Op op, std::vector<Scalar> operands) {
  const std::span values = std::span(operands).subspan(op == Op::select ? 1 : 0);
  std::optional<DType> common;
  for (const Scalar& operand : values) {
    if (!operand.node_->adapts) common = common_type(common.value_or(operand.type()), operand.type());
  }
  DType type = common.value_or(DType::f32);
  if (op != Op::select) type = arithmetic_type(type);
  for (const Scalar& operand : values) {
    if (operand.node_->adapts) type = type_that_holds(operand.value(), type);
  }
  if (needs_float(op)) type = DType::f32;
  if (op == Op::logical_and) type = DType::boolean;
  for (Scalar& operand : values) operand = cast(operand, type);
  if (op == Op::select) operands[0] = cast(operands[0], DType::boolean);

  if (auto simpler = without_identity(op, operands)) return *simpler;
  const DType result = is_comparison(op) ? DType::boolean : type;
  // Constants are doubles, which cannot hold every i64 result.
  if (result != DType::i64 &&
      std::ranges::all_of(operands, [](const Scalar& x) { return x.op() == Op::constant; })) {
    return constant(apply_op(op, type, number_of(operands[0]), number_of(operands.back())).as_double(result),
                    result);
  }
  return Scalar(Node{.op = op, .type = result, .operands = std::move(operands)});
}

Scalar cast(const Scalar& x, DType type) {
  if (x.op() == Op::constant)
    return Scalar::constant(convert(number_of(x), x.type(), type).as_double(type), type);
  if (x.type() == type) return x;
  if (x.op() == Op::cast && x.operand(0).type() == type && is_widening(type, x.type())) return x.operand(0);
  return Scalar(Scalar::Node{.op = Op::cast, .type = type, .operands = {x}});
}

Scalar Scalar::with_operands(std::vector<Scalar> operands) const {
  if (std::ranges::equal(operands, node_->operands, {}, &Scalar::digest, &Scalar::digest)) return *this;
  if (op() == Op::load) return load(access(), type(), std::move(operands));
  return op() == Op::cast ? cast(operands[0], type()) : apply(op(), std::move(operands));
}

Op Scalar::op() const { return node_->op; }
DType Scalar::type() const { return node_->type; }
const std::vector<Scalar>& Scalar::operands() const { return node_->operands; }
double Scalar::value() const { return node_->value; }
int Scalar::position() const { return static_cast<int>(node_->value); }
const Index& Scalar::index() const { return node_->index; }
const Access& Scalar::access() const { return node_->access; }
const Digest& Scalar::digest() const { return node_->digest; }
Mask Scalar::axes() const { return node_->axes; }

}  // namespace vitrail
