#include "photonic/rewrite/single_precision.h"

#include "graph/rewrite.h"

namespace vitrail::photonic {
namespace {

bool may_need_rounding(const Scalar& x) {
  const bool converts = x.op() == Op::cast && size_of(x.operand(0).type()) >= 4;
  return x.type() == DType::f32 && (converts || (x.op() >= Op::sqrt && x.op() <= Op::divide));
}

/// The operand that compiled code fuses into an addition, or -1.
int fused_operand(const Scalar& x) {
  if (x.op() != Op::add && x.op() != Op::subtract) return -1;
  if (x.operand(1).op() == Op::multiply) return 1;
  return x.operand(0).op() == Op::multiply ? 0 : -1;
}

}  // namespace

Scalar in_single_precision(const Scalar& formula) {
  const Scalar result = rewrite(formula, [](const Scalar& x) {
    if (x.op() == Op::constant && x.type() == DType::f32) return rounded(x);
    if (x.op() == Op::rounded) return x;
    std::vector<Scalar> operands = x.operands();
    for (int position = 0; position < operands.size(); ++position) {
      if (position != fused_operand(x) && may_need_rounding(operands[position]))
        operands[position] = rounded(operands[position]);
    }
    return x.with_operands(std::move(operands));
  });
  return may_need_rounding(result) ? rounded(result) : result;
}

Scalar nearest_integer(const Scalar& x, DType type, int offset) {
  // Floats of this size are one apart, so the addition rounds, and leaves the integer in the low bits.
  const Scalar pivot = Scalar::constant(0x1.8p23, DType::f32);
  const Scalar bits = bitcast(rounded(x) + (pivot + offset), DType::i32);
  return size_of(type) <= 2 ? cast(bits, type) : cast(bits - bitcast(pivot, DType::i32), type);
}

}  // namespace vitrail::photonic
