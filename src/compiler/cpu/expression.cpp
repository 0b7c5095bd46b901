#include "compiler/cpu/expression.h"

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
  if (x.type() == DType::f32) return llvm::ConstantFP::get(type, x.value());
  if (x.type() == DType::bf16) return e.ir.getInt16(to_bf16(static_cast<float>(x.value())));
  return llvm::ConstantInt::get(type, Number::from(x.value(), x.type()).integer, !is_unsigned(x.type()));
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

Value* emit_cast(Emitter& e, Value* x, DType from, DType to) {
  llvm::IRBuilder<>& ir = e.ir;
  const int width = width_of(x);
  llvm::Type* target = e.type(to, width);
  if (from == to) return x;
  if (from == DType::bf16) {
    Value* bits = ir.CreateShl(ir.CreateZExt(x, e.type(DType::i32, width)), 16);
    return emit_cast(e, ir.CreateBitCast(bits, e.type(DType::f32, width)), DType::f32, to);
  }
  if (to == DType::bf16) return round_to_bf16(e, emit_cast(e, x, from, DType::f32));
  Value* zero = llvm::Constant::getNullValue(x->getType());
  if (to == DType::boolean) return from == DType::f32 ? ir.CreateFCmpUNE(x, zero) : ir.CreateICmpNE(x, zero);
  if (to == DType::f32) return is_unsigned(from) ? ir.CreateUIToFP(x, target) : ir.CreateSIToFP(x, target);
  if (from != DType::f32) return ir.CreateIntCast(x, target, !is_unsigned(from));
  return ir.CreateIntrinsic(is_unsigned(to) ? llvm::Intrinsic::fptoui_sat : llvm::Intrinsic::fptosi_sat,
                            {target, x->getType()}, {x});
}

Value* emit_real(llvm::IRBuilder<>& ir, Op op, Value* a, Value* b) {
  // The inner selection gives b if either is NaN, in one instruction on x86.
  const auto extreme = [&](Value* a_wins) {
    return ir.CreateSelect(ir.CreateFCmpUNO(a, a), a, ir.CreateSelect(a_wins, a, b));
  };
  switch (op) {
    case Op::negate: return ir.CreateFNeg(a);
    case Op::rounded: return a;
    case Op::abs: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, a);
    case Op::round: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::roundeven, a);
    case Op::sqrt: return ir.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a);
    case Op::add: return ir.CreateFAdd(a, b);
    case Op::subtract: return ir.CreateFSub(a, b);
    case Op::multiply: return ir.CreateFMul(a, b);
    case Op::divide: return ir.CreateFDiv(a, b);
    case Op::min: return extreme(ir.CreateFCmpOLT(a, b));
    case Op::max: return extreme(ir.CreateFCmpOGT(a, b));
    case Op::less: return ir.CreateFCmpOLT(a, b);
    case Op::less_equal: return ir.CreateFCmpOLE(a, b);
    case Op::equal: return ir.CreateFCmpOEQ(a, b);
    default: return emit_function(ir, op, a);
  }
}

Value* emit_integer(llvm::IRBuilder<>& ir, Op op, Value* a, Value* b) {
  switch (op) {
    case Op::negate: return ir.CreateNeg(a);
    case Op::abs: return ir.CreateBinaryIntrinsic(llvm::Intrinsic::abs, a, ir.getFalse());
    case Op::add: return ir.CreateAdd(a, b);
    case Op::subtract: return ir.CreateSub(a, b);
    case Op::multiply: return ir.CreateMul(a, b);
    case Op::min: return ir.CreateBinaryIntrinsic(llvm::Intrinsic::smin, a, b);
    case Op::max: return ir.CreateBinaryIntrinsic(llvm::Intrinsic::smax, a, b);
    case Op::less: return ir.CreateICmpSLT(a, b);
    case Op::less_equal: return ir.CreateICmpSLE(a, b);
    case Op::equal: return ir.CreateICmpEQ(a, b);
    case Op::logical_and: return ir.CreateAnd(a, b);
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
    default: break;
  }
  match_widths(e_, operands);
  if (x.op() == Op::select) return e_.ir.CreateSelect(operands[0], operands[1], operands[2]);
  return (is_float(x.operand(0).type()) ? emit_real : emit_integer)(e_.ir, x.op(), operands.front(),
                                                                    operands.back());
}

Value* ExpressionEmitter::emit(const Scalar& x) {
  if (const auto found = known_.find(x.digest()); found != known_.end()) return found->second;
  Value* value = compute(x);
  return known_[x.digest()] = value;
}

void ExpressionEmitter::hoist(std::span<const Scalar> roots) {
  for (const Scalar& part : subexpressions(roots)) {
    if (!has(part.axes(), lanes_.axis)) emit(part);
  }
}

void ExpressionEmitter::store(const Scalar& target, Value* value) {
  e_.store(target.access(), operands_of(target), lanes_, value);
}

std::vector<Value*> combine(Emitter& e, const Combiner& combiner, const std::vector<Value*>& first,
                            const std::vector<Value*>& second) {
  ExpressionEmitter function(e, {-1, width_of(first[0])});
  function.arguments_ = first;
  function.arguments_.insert(function.arguments_.end(), second.begin(), second.end());
  std::vector<Value*> results;
  for (const Scalar& part : combiner.combine) results.push_back(function.vector(part));
  return results;
}

}  // namespace vitrail::cpu
