#include "compiler/cpu/math.h"

#include <llvm/IR/Module.h>

#include <limits>
#include <numbers>

namespace vitrail::cpu {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr double ln2_high = 0.693359375;
constexpr double ln2_low = std::numbers::ln2 - ln2_high;

/// Adding this rounds an f32 to an integer, and leaves that in the low bits.
constexpr double rounder = 1.5 * 0x1p23;

/// Functions of f32. A polynomial is a Taylor series, or a minimax fit on the range stated beside it.
class Math {
 public:
  Math(llvm::IRBuilder<>& ir, llvm::Type* real)
      : ir_(ir), real_(real), integer_(real->getWithNewType(ir.getInt32Ty())) {}

  Value* exp(Value* x) {
    const auto [twice, half_scale] = exp_factors(x);
    return ir_.CreateFMul(twice, half_scale);
  }

  Value* sigmoid(Value* x) {
    const auto [twice, half_scale] = exp_factors(ir_.CreateFNeg(x));
    return ir_.CreateFDiv(number(1), fma(twice, half_scale, number(1)));
  }

  Value* tanh(Value* x) {
    Value* size = at_most(abs(x), 10);
    Value* rise = half_expm1(ir_.CreateFAdd(size, size));
    return with_sign_of(x, ir_.CreateFDiv(rise, ir_.CreateFAdd(rise, number(1))));
  }

  Value* expm1(Value* x) {
    Value* half = half_expm1(at_most(at_least(x, -20), 89));
    // Halving would lose a denormal, and the sign of zero.
    return ir_.CreateSelect(ir_.CreateFCmpOLT(abs(x), number(0x1p-30)), x, ir_.CreateFAdd(half, half));
  }

  Value* log1p(Value* x) {
    // log(u) / (u - 1) changes slowly, so the rounding of u hardly shows in it.
    Value* u = ir_.CreateFAdd(x, number(1));
    Value* result = ir_.CreateFMul(log(u), ir_.CreateFDiv(x, ir_.CreateFSub(u, number(1))));
    return ir_.CreateSelect(
        ir_.CreateOr(ir_.CreateFCmpOEQ(u, number(1)), ir_.CreateFCmpOEQ(x, number(infinity))), x, result);
  }

  Value* log(Value* x) {
    constexpr std::uint32_t root_of_half = 0x3f3504f3;
    Value* denormal = ir_.CreateFCmpOLT(x, number(0x1p-126));
    Value* bits =
        ir_.CreateBitCast(ir_.CreateSelect(denormal, ir_.CreateFMul(x, number(0x1p24)), x), integer_);
    // x = m 2^e, with m between the roots of 1/2 and 2.
    Value* power = ir_.CreateAShr(ir_.CreateSub(bits, llvm::ConstantInt::get(integer_, root_of_half)), 23);
    Value* m = ir_.CreateBitCast(ir_.CreateSub(bits, ir_.CreateShl(power, 23)), real_);
    Value* e =
        ir_.CreateFSub(ir_.CreateSIToFP(power, real_), ir_.CreateSelect(denormal, number(24), number(0)));
    // log m = 2 atanh s, by its series.
    Value* s = ir_.CreateFDiv(ir_.CreateFSub(m, number(1)), ir_.CreateFAdd(m, number(1)));
    Value* series = polynomial(ir_.CreateFMul(s, s), {2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9});
    Value* result = fma(e, number(ln2_high), fma(s, series, ir_.CreateFMul(e, number(ln2_low))));
    result = ir_.CreateSelect(ir_.CreateFCmpOLT(x, number(infinity)), result, x);
    result = ir_.CreateSelect(ir_.CreateFCmpOEQ(x, number(0)), number(-infinity), result);
    return ir_.CreateSelect(ir_.CreateFCmpOLT(x, number(0)), llvm::ConstantFP::getNaN(real_), result);
  }

  Value* erf(Value* x) {
    Value* size = at_most(abs(x), 4);
    // erf(x) / x in x^2, up to 1; and log erfc(x) in x - 1, from 1 to 4.
    Value* inner =
        polynomial(ir_.CreateFMul(size, size), {1.12837917, -0.376126258, 0.112835851, -0.0268538116,
                                                0.00518832706, -0.000801018859, 7.85384568e-05});
    Value* outer =
        polynomial(ir_.CreateFSub(size, number(1)), {-1.84960552, -2.63896682, -0.843118337, -0.0415006862,
                                                     0.00989088898, -0.00182616132, 0.000185573556});
    return with_sign_of(x, ir_.CreateSelect(ir_.CreateFCmpOLT(size, number(1)), ir_.CreateFMul(size, inner),
                                            ir_.CreateFSub(number(1), exp(outer))));
  }

  Value* normal_cdf(Value* x) {
    // The base-2 logarithm of the tail past |x|. At the bound it reaches -127, which gives zero.
    Value* size = at_most(abs(x), 12.728);
    Value* tail = exp2(polynomial(size, {-1, -1.15112693, -0.459028973, -0.0529921243, 0.00770874356,
                                         -0.000582135181, -1.89984744e-05, 7.18674369e-06, -3.53868858e-07}));
    return ir_.CreateSelect(ir_.CreateFCmpOLT(x, number(0)), tail, ir_.CreateFSub(number(1), tail));
  }

  /// Whether x is too large for `sine` and `cosine`.
  Value* is_far(Value* x) { return ir_.CreateFCmpOGT(abs(x), number(0x1p20)); }
  Value* sine(Value* x) { return flip_sign(turned_sine(abs(x), 0), ir_.CreateBitCast(x, integer_)); }
  Value* cosine(Value* x) { return turned_sine(x, 1); }

  /// Whether the larger of the two is zero, nearly infinite or NaN, which `angle` does not take.
  Value* has_no_plain_angle(Value* y, Value* x) {
    Value* size = ir_.CreateFAdd(abs(x), abs(y));
    return ir_.CreateOr(ir_.CreateFCmpUEQ(size, number(0)), ir_.CreateFCmpOGT(size, number(0x1p126)));
  }

  Value* angle(Value* y, Value* x) {
    constexpr double pi = std::numbers::pi;
    Value* is_steep = ir_.CreateFCmpOGT(abs(y), abs(x));
    Value* low = ir_.CreateSelect(is_steep, abs(x), abs(y));
    Value* high = ir_.CreateSelect(is_steep, abs(y), abs(x));
    // Past a sixteenth of a turn, the angle is measured from the diagonal.
    Value* turns = ir_.CreateFCmpOGT(low, ir_.CreateFMul(high, number(std::numbers::sqrt2 - 1)));
    Value* t = ir_.CreateFDiv(ir_.CreateSelect(turns, ir_.CreateFSub(low, high), low),
                              ir_.CreateSelect(turns, ir_.CreateFAdd(low, high), high));
    Value* series = polynomial(ir_.CreateFMul(t, t), {1, -1.0 / 3, 1.0 / 5, -1.0 / 7, 1.0 / 9, -1.0 / 11,
                                                      1.0 / 13, -1.0 / 15, 1.0 / 17});
    Value* result = fma(t, series, ir_.CreateSelect(turns, number(pi / 4), number(0)));
    result = ir_.CreateSelect(is_steep, ir_.CreateFSub(number(pi / 2), result), result);
    result = ir_.CreateSelect(ir_.CreateFCmpOLT(x, number(0)), ir_.CreateFSub(number(pi), result), result);
    return with_sign_of(y, result);
  }

  /// Whether `power` does not take them. It takes finite numbers with a positive base, or +0 to a positive
  /// power.
  Value* has_no_plain_power(Value* x, Value* y) {
    Value* vanishes =
        ir_.CreateAnd(ir_.CreateIsNull(ir_.CreateBitCast(x, integer_)), ir_.CreateFCmpOGT(y, number(0)));
    Value* is_finite = ir_.CreateFCmpOLT(ir_.CreateFAdd(x, abs(y)), number(infinity));
    return ir_.CreateNot(ir_.CreateAnd(is_finite, ir_.CreateOr(ir_.CreateFCmpOGT(x, number(0)), vanishes)));
  }

  /// In f64, since the exponent magnifies the error of the logarithm.
  Value* power(Value* x, Value* y) {
    constexpr std::uint64_t root_of_half = 0x3fe6a09e667f3bcd;
    llvm::Type* wide = real_->getWithNewType(ir_.getDoubleTy());
    llvm::Type* word = real_->getWithNewType(ir_.getInt64Ty());
    Math doubles(ir_, wide);
    Value* bits = ir_.CreateBitCast(ir_.CreateFPExt(x, wide), word);
    Value* e = ir_.CreateAShr(ir_.CreateSub(bits, llvm::ConstantInt::get(word, root_of_half)), 52);
    Value* m = ir_.CreateBitCast(ir_.CreateSub(bits, ir_.CreateShl(e, 52)), wide);
    Value* s = ir_.CreateFDiv(ir_.CreateFSub(m, doubles.number(1)), ir_.CreateFAdd(m, doubles.number(1)));
    Value* series =
        doubles.polynomial(ir_.CreateFMul(s, s), {1, 1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13},
                           2 * std::numbers::log2e);
    Value* log2 = doubles.fma(s, series, ir_.CreateSIToFP(ir_.CreateTrunc(e, integer_), wide));
    Value* t = doubles.at_most(doubles.at_least(ir_.CreateFMul(ir_.CreateFPExt(y, wide), log2), -200), 200);

    Value* magic = doubles.number((1.5 * 0x1p52) + 1023);
    Value* shifted = ir_.CreateFAdd(t, magic);
    Value* r =
        ir_.CreateFMul(ir_.CreateFSub(t, ir_.CreateFSub(shifted, magic)), doubles.number(std::numbers::ln2));
    Value* result =
        ir_.CreateFMul(doubles.polynomial(r, {1, 1, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720,
                                              1.0 / 5040, 1.0 / 40320, 1.0 / 362880}),
                       ir_.CreateBitCast(ir_.CreateShl(ir_.CreateBitCast(shifted, word), 52), wide));
    return ir_.CreateSelect(ir_.CreateFCmpOEQ(x, number(0)), number(0), ir_.CreateFPTrunc(result, real_));
  }

 private:
  Value* number(double value) { return llvm::ConstantFP::get(real_, value); }
  /// Negates the lanes in which `bits` has its top bit set.
  Value* flip_sign(Value* x, Value* bits) {
    return ir_.CreateBitCast(ir_.CreateXor(ir_.CreateBitCast(x, integer_), ir_.CreateAnd(bits, 0x80000000)),
                             real_);
  }
  Value* abs(Value* x) { return ir_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x); }
  Value* with_sign_of(Value* x, Value* size) { return ir_.CreateCopySign(size, x); }
  Value* fma(Value* a, Value* b, Value* c) {
    return ir_.CreateIntrinsic(llvm::Intrinsic::fma, {real_}, {a, b, c});
  }
  // NaN passes through both.
  Value* at_least(Value* x, double bound) {
    return ir_.CreateSelect(ir_.CreateFCmpOGT(number(bound), x), number(bound), x);
  }
  Value* at_most(Value* x, double bound) {
    return ir_.CreateSelect(ir_.CreateFCmpOLT(number(bound), x), number(bound), x);
  }

  /// Coefficients from the constant term up, each multiplied by `scale`.
  Value* polynomial(Value* x, std::initializer_list<double> coefficients, double scale = 1) {
    Value* sum = nullptr;
    for (const double coefficient : llvm::reverse(coefficients)) {
      sum = sum == nullptr ? number(scale * coefficient) : fma(sum, x, number(scale * coefficient));
    }
    return sum;
  }

  /// `scale` (e^r - 1) / r, for |r| up to ln 2 / 2.
  Value* secant_slope(Value* r, double scale) {
    return polynomial(r, {1, 0.499999981, 0.166665432, 0.0416672018, 0.00836658044, 0.00138825102}, scale);
  }

  /// (e^x - 1) / 2, formed without cancellation.
  Value* half_expm1(Value* x) {
    const auto [r, half_scale] = reduce(x);
    return fma(ir_.CreateFMul(secant_slope(r, 1), r), half_scale, ir_.CreateFSub(half_scale, number(0.5)));
  }

  /// 2^x, for x from -127.5 to 0. It is zero below -126.5.
  Value* exp2(Value* x) {
    Value* magic = number(rounder + 127);
    Value* shifted = ir_.CreateFAdd(x, magic);
    Value* fraction = ir_.CreateFSub(x, ir_.CreateFSub(shifted, magic));
    return ir_.CreateFMul(
        polynomial(fraction, {1, 0.693146978, 0.240222419, 0.0555073377, 0.00967152324, 0.00132647572}),
        as_exponent(shifted));
  }

  /// sin(x + quarters pi / 2).
  Value* turned_sine(Value* x, int quarters) {
    Value* magic = number(rounder + quarters);
    Value* shifted = fma(x, number(2 * std::numbers::inv_pi), magic);
    Value* n = ir_.CreateFSub(shifted, magic);
    // 72 bits of pi / 2 leave r accurate even where x is close to a multiple of it.
    Value* r = x;
    for (const double part : {0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50}) r = fma(n, number(-part), r);
    Value* square = ir_.CreateFMul(r, r);
    Value* odd = fma(ir_.CreateFMul(r, square),
                     polynomial(square, {-1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880}), r);
    Value* even = polynomial(square, {1, -1.0 / 2, 1.0 / 24, -1.0 / 720, 1.0 / 40320});
    Value* quadrant = ir_.CreateBitCast(shifted, integer_);
    return flip_sign(ir_.CreateSelect(ir_.CreateIsNull(ir_.CreateAnd(quadrant, 1)), odd, even),
                     ir_.CreateShl(quadrant, 30));
  }

  /// The power of 2 whose biased exponent is in the low bits of `shifted`.
  Value* as_exponent(Value* shifted) {
    return ir_.CreateBitCast(ir_.CreateShl(ir_.CreateBitCast(shifted, integer_), 23), real_);
  }

  /// Two numbers whose product is e^x.
  std::pair<Value*, Value*> exp_factors(Value* x) {
    const auto [r, half_scale] = reduce(at_most(at_least(x, -87.4), 89));
    return {fma(secant_slope(r, 2), r, number(2)), half_scale};
  }

  /// For x = n ln 2 + r, returns r and 2^(n - 1). Halving keeps n = 128 finite, and makes n = -126 zero.
  std::pair<Value*, Value*> reduce(Value* x) {
    Value* magic = number(rounder + 126);
    Value* shifted = fma(x, number(std::numbers::log2e), magic);
    Value* n = ir_.CreateFSub(shifted, magic);
    Value* r = fma(n, number(-ln2_low), fma(n, number(-ln2_high), x));
    return {r, as_exponent(shifted)};
  }

  llvm::IRBuilder<>& ir_;
  llvm::Type* real_;
  llvm::Type* integer_;
};

Value* call_library(Emitter& e, Op op, Value* a, Value* b) {
  llvm::IRBuilder<>& ir = e.ir;
  llvm::Type* real = ir.getDoubleTy();
  const llvm::FunctionCallee function = ir.GetInsertBlock()->getModule()->getOrInsertFunction(
      apply_real_symbol, real, ir.getInt32Ty(), real, real);
  const auto spill = [&](Value* x) {
    Value* wide = ir.CreateFPCast(x, x->getType()->getWithNewType(real));
    llvm::AllocaInst* slot = e.variable(wide->getType());
    ir.CreateStore(wide, slot);
    return slot;
  };
  llvm::AllocaInst* first = spill(a);
  llvm::AllocaInst* second = a == b ? first : spill(b);
  e.loop(e.constant(0), e.constant(std::max(width_of(a), 1)), 1, [&](Value* lane) {
    Value* place = e.offset(first, lane, DType::f64);
    Value* result =
        ir.CreateCall(function, {ir.getInt32(static_cast<unsigned>(op)), ir.CreateLoad(real, place),
                                 ir.CreateLoad(real, e.offset(second, lane, DType::f64))});
    ir.CreateStore(result, place);
  });
  return ir.CreateFPCast(e.read(first), a->getType());
}

/// `usual`, but for the lanes in `rare`, which the library computes.
Value* with_rare_lanes(Emitter& e, Op op, Value* a, Value* b, Value* usual, Value* rare) {
  llvm::AllocaInst* result = e.variable(a->getType());
  e.ir.CreateStore(usual, result);
  e.when(width_of(rare) == 0 ? rare : e.ir.CreateOrReduce(rare),
         [&] { e.ir.CreateStore(e.ir.CreateSelect(rare, call_library(e, op, a, b), usual), result); });
  return e.read(result);
}

}  // namespace

Value* emit_function(Emitter& e, Op op, Value* a, Value* b) {
  if (a->getType()->getScalarType()->isDoubleTy()) return call_library(e, op, a, b);
  Math math(e.ir, a->getType());
  switch (op) {
    case Op::exp: return math.exp(a);
    case Op::expm1: return math.expm1(a);
    case Op::log: return math.log(a);
    case Op::log1p: return math.log1p(a);
    case Op::tanh: return math.tanh(a);
    case Op::sigmoid: return math.sigmoid(a);
    case Op::erf: return math.erf(a);
    case Op::normal_cdf: return math.normal_cdf(a);
    case Op::sin:
    case Op::cos: {
      Value* near = op == Op::sin ? math.sine(a) : math.cosine(a);
      return with_rare_lanes(e, op, a, a, near, math.is_far(a));
    }
    case Op::atan: return emit_function(e, Op::atan2, a, llvm::ConstantFP::get(a->getType(), 1));
    case Op::atan2: {
      Value* plain = math.angle(a, b);
      return with_rare_lanes(e, op, a, b, plain, math.has_no_plain_angle(a, b));
    }
    case Op::pow: {
      Value* plain = math.power(a, b);
      return with_rare_lanes(e, op, a, b, plain, math.has_no_plain_power(a, b));
    }
    default: return call_library(e, op, a, b);
  }
}

}  // namespace vitrail::cpu
