#include "compiler/cpu/expression.h"

#include <cmath>

#include "compiler/cpu/math.h"
#include "graph/number.h"
#include "graph/rewrite.h"
#include "support/error.h"

namespace vitrail::cpu {
namespace {

void match_widths(Emitter& e, std::vector<Value*>& values) {
  const int width = width_of(std::ranges::max(values, {}, width_of));
  for (Value*& value : values) value = e.splat(value, width);
}

Value* emit_constant(Emitter& e, const Scalar& x) {
  llvm::Type* type = e.type(x.type());
  if (type->isFloatingPointTy()) return llvm::ConstantFP::get(type, x.value());
  const Number number = is_float(x.type()) ? reinterpret(Number::of(x), x.type(), DType::i16) : Number::of(x);
  return llvm::ConstantInt::get(type, number.integer, !is_unsigned(x.type()));
}

Value* round_to_bf16(Emitter& e, Value* x) {
  llvm::IRBuilder<>& ir = e.ir;
  const int width = width_of(x);
  llvm::Type* narrow = e.type(DType::bf16, width);
  if (width >= 8 && e.machine.features.find("+avx512bf16") != std::string::npos) {
    return ir.CreateBitCast(ir.CreateFPTrunc(x, narrow->getWithNewType(ir.getBFloatTy())), narrow);
  }
  llvm::Type* wide = e.type(DType::i32, width);
  Value* bits = ir.CreateBitCast(x, wide);
  Value* odd = ir.CreateAnd(ir.CreateLShr(bits, 16), 1);
  Value* rounded = ir.CreateAdd(bits, ir.CreateAdd(odd, llvm::ConstantInt::get(wide, 0x7fff)));
  return ir.CreateTrunc(
      ir.CreateLShr(ir.CreateSelect(ir.CreateFCmpUNO(x, x), ir.CreateOr(bits, 0x400000), rounded), 16),
      narrow);
}

/// To f32 from f16 or bf16.
Value* widen(Emitter& e, Value* x, DType from) {
  llvm::IRBuilder<>& ir = e.ir;
  llvm::Type* real = e.type(DType::f32, width_of(x));
  if (from == DType::f16)
    return ir.CreateFPExt(ir.CreateBitCast(x, real->getWithNewType(ir.getHalfTy())), real);
  return ir.CreateBitCast(ir.CreateShl(ir.CreateZExt(x, e.type(DType::i32, width_of(x))), 16), real);
}

/// From f32 to f16 or bf16.
Value* narrow(Emitter& e, Value* x, DType to) {
  if (to == DType::bf16) return round_to_bf16(e, x);
  Value* half = e.ir.CreateFPTrunc(x, x->getType()->getWithNewType(e.ir.getHalfTy()));
  return e.ir.CreateBitCast(half, e.type(to, width_of(x)));
}

bool is_short_float(DType type) { return type == DType::f16 || type == DType::bf16; }

/// From a float to an integer. LLVM's own saturating conversions go lane by lane on x86.
Value* saturate(llvm::IRBuilder<>& ir, Value* x, llvm::Type* target, bool is_unsigned) {
  const unsigned width = target->getScalarSizeInBits();
  const double span = std::ldexp(1, static_cast<int>(width) - (is_unsigned ? 0 : 1));
  const auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const auto integer = [&](const llvm::APInt& value) { return llvm::ConstantInt::get(target, value); };
  Value* zero = llvm::Constant::getNullValue(target);
  Value* least = is_unsigned ? zero
                             : ir.CreateSelect(ir.CreateFCmpUNO(x, x), zero,
                                               integer(llvm::APInt::getSignedMinValue(width)));
  Value* most =
      integer(is_unsigned ? llvm::APInt::getMaxValue(width) : llvm::APInt::getSignedMaxValue(width));
  Value* within = is_unsigned ? ir.CreateFPToUI(x, target) : ir.CreateFPToSI(x, target);
  return ir.CreateSelect(ir.CreateFCmpOGE(x, real(span)), most,
                         ir.CreateSelect(ir.CreateFCmpOGT(x, real(is_unsigned ? 0 : -span)), within, least));
}

Value* emit_cast(Emitter& e, Value* x, DType from, DType to) {
  llvm::IRBuilder<>& ir = e.ir;
  llvm::Type* target = e.type(to, width_of(x));
  if (from == to) return x;
  if (is_short_float(from)) return emit_cast(e, widen(e, x, from), DType::f32, to);
  if (is_short_float(to)) return narrow(e, emit_cast(e, x, from, DType::f32), to);
  Value* zero = llvm::Constant::getNullValue(x->getType());
  if (to == DType::boolean) return is_float(from) ? ir.CreateFCmpUNE(x, zero) : ir.CreateICmpNE(x, zero);
  if (is_float(from) && is_float(to)) return ir.CreateFPCast(x, target);
  if (is_float(to)) return is_unsigned(from) ? ir.CreateUIToFP(x, target) : ir.CreateSIToFP(x, target);
  if (!is_float(from)) return ir.CreateIntCast(x, target, !is_unsigned(from));
  return saturate(ir, x, target, is_unsigned(to));
}

/// The minimum or maximum, which is NaN if either is. Against a constant it is one instruction on x86.
Value* emit_extreme(llvm::IRBuilder<>& ir, llvm::CmpInst::Predicate wins, Value* a, Value* b) {
  if (llvm::isa<llvm::Constant>(b)) std::swap(a, b);
  Value* is_nan = ir.CreateFCmpUNO(a, a);
  // LLVM turns a selection of zero into a comparison and a mask, unless it cannot see the zero.
  const auto* constant = llvm::dyn_cast<llvm::Constant>(a);
  if (constant != nullptr && constant->isNullValue()) a = ir.CreateArithmeticFence(a, a->getType());
  // The inner selection gives b if either is NaN.
  return ir.CreateSelect(is_nan, a, ir.CreateSelect(ir.CreateFCmp(wins, a, b), a, b));
}

Value* emit_real(Emitter& e, Op op, Value* a, Value* b) {
  llvm::IRBuilder<>& ir = e.ir;
  switch (op) {
    case Op::negate: return ir.CreateFNeg(a);
    case Op::rounded: return a;
    case Op::abs: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a);
    case Op::round: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, a);
    case Op::floor: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::floor, a);
    case Op::ceil: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::ceil, a);
    case Op::trunc: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, a);
    case Op::sqrt: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a);
    case Op::add: return ir.CreateFAdd(a, b);
    case Op::subtract: return ir.CreateFSub(a, b);
    case Op::multiply: return ir.CreateFMul(a, b);
    case Op::divide: return ir.CreateFDiv(a, b);
    case Op::quotient: return emit_real(e, Op::trunc, ir.CreateFDiv(a, b), nullptr);
    case Op::min: return emit_extreme(ir, llvm::CmpInst::FCMP_OLT, a, b);
    case Op::max: return emit_extreme(ir, llvm::CmpInst::FCMP_OGT, a, b);
    case Op::less: return ir.CreateFCmpOLT(a, b);
    case Op::less_equal: return ir.CreateFCmpOLE(a, b);
    case Op::equal: return ir.CreateFCmpOEQ(a, b);
    default: return emit_function(e, op, a, b);
  }
}

Value* emit_division(llvm::IRBuilder<>& ir, Op op, bool is_signed, Value* a, Value* b) {
  llvm::Type* type = a->getType();
  Value* might_trap = ir.CreateIsNull(b);
  if (is_signed)
    might_trap = ir.CreateOr(might_trap, ir.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(type)));
  Value* divisor = ir.CreateSelect(might_trap, llvm::ConstantInt::get(type, 1), b);
  if (op == Op::remainder) return is_signed ? ir.CreateSRem(a, divisor) : ir.CreateURem(a, divisor);
  return ir.CreateSelect(might_trap, ir.CreateMul(a, b),
                         is_signed ? ir.CreateSDiv(a, divisor) : ir.CreateUDiv(a, divisor));
}

Value* emit_shift(llvm::IRBuilder<>& ir, Op op, bool is_signed, Value* a, Value* count) {
  Value* most = llvm::ConstantInt::get(a->getType(), a->getType()->getScalarSizeInBits() - 1);
  Value* fits = ir.CreateICmpULE(count, most);
  if (op == Op::shift_right && is_signed) return ir.CreateAShr(a, ir.CreateSelect(fits, count, most));
  return ir.CreateSelect(fits, op == Op::shift_left ? ir.CreateShl(a, count) : ir.CreateLShr(a, count),
                         llvm::Constant::getNullValue(a->getType()));
}

Value* emit_integer(llvm::IRBuilder<>& ir, Op op, bool is_signed, Value* a, Value* b) {
  namespace intrinsic = llvm::Intrinsic;
  switch (op) {
    case Op::negate: return ir.CreateNeg(a);
    case Op::abs: return is_signed ? ir.CreateBinaryIntrinsic(intrinsic::abs, a, ir.getFalse()) : a;
    case Op::add: return ir.CreateAdd(a, b);
    case Op::subtract: return ir.CreateSub(a, b);
    case Op::multiply: return ir.CreateMul(a, b);
    case Op::quotient:
    case Op::remainder: return emit_division(ir, op, is_signed, a, b);
    case Op::min: return ir.CreateBinaryIntrinsic(is_signed ? intrinsic::smin : intrinsic::umin, a, b);
    case Op::max: return ir.CreateBinaryIntrinsic(is_signed ? intrinsic::smax : intrinsic::umax, a, b);
    case Op::less: return is_signed ? ir.CreateICmpSLT(a, b) : ir.CreateICmpULT(a, b);
    case Op::less_equal: return is_signed ? ir.CreateICmpSLE(a, b) : ir.CreateICmpULE(a, b);
    case Op::equal: return ir.CreateICmpEQ(a, b);
    case Op::logical_and:
    case Op::bit_and: return ir.CreateAnd(a, b);
    case Op::bit_or: return ir.CreateOr(a, b);
    case Op::bit_xor: return ir.CreateXor(a, b);
    case Op::shift_left:
    case Op::shift_right: return emit_shift(ir, op, is_signed, a, b);
    default: internal_error("{} does not apply to integers", name_of(op));
  }
}

}  // namespace

std::vector<Value*> ExpressionEmitter::operands_of(const Scalar& x) {
  std::vector<Value*> operands;
  for (const Scalar& operand : x.operands()) operands.push_back(emit(operand));
  return operands;
}

// The form of the expression alone decides this, so a value that is computed twice has the same bits both
// times.
Value* ExpressionEmitter::fused_multiply_add(const Scalar& x) {
  if ((x.op() != Op::add && x.op() != Op::subtract) || !is_float(x.type())) return nullptr;
  const int side = x.operand(1).op() == Op::multiply ? 1 : 0;
  if (x.operand(side).op() != Op::multiply) return nullptr;
  std::vector<Value*> parts = operands_of(x.operand(side));
  parts.push_back(emit(x.operand(1 - side)));
  if (x.op() == Op::subtract) {
    Value*& subtracted = side == 1 ? parts.front() : parts.back();
    subtracted = e_.ir.CreateFNeg(subtracted);
  }
  match_widths(e_, parts);
  return e_.ir.CreateIntrinsic(llvm::Intrinsic::fma, {parts[0]->getType()}, parts);
}

Value* ExpressionEmitter::compute(const Scalar& x) {
  if (Value* fused = fused_multiply_add(x)) return fused;
  const Lanes lanes = has(x.axes(), lanes_.axis) ? lanes_ : Lanes{};
  std::vector<Value*> operands = operands_of(x);
  switch (x.op()) {
    case Op::constant: return emit_constant(e_, x);
    case Op::index: return e_.index(x.index(), lanes);
    case Op::inside: return e_.inside(x.index(), lanes);
    case Op::argument: return arguments_[x.position()];
    case Op::load: return e_.load(x.access(), operands, lanes);
    case Op::cast: return emit_cast(e_, operands[0], x.operand(0).type(), x.type());
    case Op::bitcast: return e_.ir.CreateBitCast(operands[0], e_.type(x.type(), width_of(operands[0])));
    default: break;
  }
  match_widths(e_, operands);
  if (x.op() == Op::select) return e_.ir.CreateSelect(operands[0], operands[1], operands[2]);
  const DType type = x.operand(0).type();
  if (is_float(type)) return emit_real(e_, x.op(), operands.front(), operands.back());
  return emit_integer(e_.ir, x.op(), !is_unsigned(type), operands.front(), operands.back());
}

Value* ExpressionEmitter::emit(const Scalar& x) {
  if (const auto found = known_.find(x.digest()); found != known_.end()) return found->second;
  Value* value = compute(x);
  return known_[x.digest()] = value;
}

void ExpressionEmitter::hoist(std::span<const Scalar> roots, Mask axes) {
  for (const Scalar& part : subexpressions(roots)) {
    if ((part.axes() & axes) == 0) emit(part);
  }
}

void ExpressionEmitter::hoist(std::span<const kernel::Store> stores, Mask axes) {
  for (const kernel::Store& each : stores) {
    for (const Scalar& load : loads_in(each.values)) {
      if ((load.axes() & axes) == 0 && load.operands().empty()) emit(load);
    }
  }
}

void ExpressionEmitter::store(const Scalar& target, Value* value) {
  e_.store(target.access(), operands_of(target), lanes_, value);
}

void ExpressionEmitter::store(std::span<const kernel::Store> stores) {
  for (const kernel::Store& each : stores) {
    for (const Scalar& value : each.values) emit(value);
  }
  for (const kernel::Store& each : stores) {
    for (std::size_t i = 0; i < each.values.size(); ++i) store(each.targets[i], emit(each.values[i]));
  }
}

std::vector<Value*> combine(Emitter& e, const Combiner& combiner, const std::vector<Value*>& first,
                            const std::vector<Value*>& second) {
  std::vector<Value*> arguments = first;
  arguments.insert(arguments.end(), second.begin(), second.end());
  ExpressionEmitter function({e, {}}, {-1, width_of(first[0])}, std::move(arguments));
  std::vector<Value*> results;
  for (const Scalar& part : combiner.combine) results.push_back(function.vector(part));
  return results;
}

}  // namespace vitrail::cpu
