#include "compiler/cpu/math.h"

#include <limits>
#include <numbers>

#include "support/error.h"

namespace vitrail::cpu {
namespace {

using llvm::Value;

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr double ln2_high = 0.693359375;
constexpr double ln2_low = std::numbers::ln2 - ln2_high;

/// The polynomials are minimax fits on the ranges stated beside them.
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
    const auto [r, half_scale] = reduce(ir_.CreateFAdd(size, size));
    Value* fraction = ir_.CreateFMul(secant_slope(r, 1), r);
    // Half of e^2x - 1, formed without cancellation.
    Value* rise = fma(fraction, half_scale, ir_.CreateFSub(half_scale, number(0.5)));
    return with_sign_of(x, ir_.CreateFDiv(rise, ir_.CreateFAdd(rise, number(1))));
  }

  Value* log(Value* x) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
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

 private:
  Value* number(double value) { return llvm::ConstantFP::get(real_, value); }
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

  /// Two numbers whose product is e^x.
  std::pair<Value*, Value*> exp_factors(Value* x) {
    const auto [r, half_scale] = reduce(at_most(at_least(x, -87.4), 89));
    return {fma(secant_slope(r, 2), r, number(2)), half_scale};
  }

  /// For x = n ln 2 + r, returns r and 2^(n - 1). Halving keeps n = 128 finite, and makes n = -126 zero.
  std::pair<Value*, Value*> reduce(Value* x) {
    // Adding this rounds to an integer, and leaves the biased exponent in the low bits.
    Value* magic = number((1.5 * 0x1p23) + 126);
    Value* shifted = fma(x, number(std::numbers::log2e), magic);
    Value* n = ir_.CreateFSub(shifted, magic);
    Value* r = fma(n, number(-ln2_low), fma(n, number(-ln2_high), x));
    return {r, ir_.CreateBitCast(ir_.CreateShl(ir_.CreateBitCast(shifted, integer_), 23), real_)};
  }

  llvm::IRBuilder<>& ir_;
  llvm::Type* real_;
  llvm::Type* integer_;
};

}  // namespace

Value* emit_function(llvm::IRBuilder<>& ir, Op op, Value* x) {
  Math math(ir, x->getType());
  switch (op) {
    case Op::exp: return math.exp(x);
    case Op::log: return math.log(x);
    case Op::tanh: return math.tanh(x);
    case Op::sigmoid: return math.sigmoid(x);
    case Op::erf: return math.erf(x);
    default: internal_error("{} is not a function with inline code", name_of(op));
  }
}

}  // namespace vitrail::cpu
