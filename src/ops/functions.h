#pragma once

#include "graph/scalar.h"

// Functions of single elements, for use with `elementwise`. Each result has the type of its arithmetic, so
// the caller casts back to a narrower type. NaN passes through, and at a kink the derivative is PyTorch's.

namespace vitrail {

/// One instruction, but its derivative at 0 is a half. A gradient rule should use `leaky_relu` with slope 0.
Scalar relu(const Scalar& x);
Scalar leaky_relu(const Scalar& x, const Scalar& slope);
/// x above 0, else alpha (e^x - 1).
Scalar elu(const Scalar& x, double alpha = 1);
/// x above 0, else alpha (e^(x / alpha) - 1).
Scalar celu(const Scalar& x, double alpha = 1);
Scalar selu(const Scalar& x, double alpha = 1.6732632423543772, double scale = 1.0507009873554805);
/// x times the normal distribution function of x.
Scalar gelu_erf(const Scalar& x);
/// The approximation that GPT-2 has.
Scalar gelu_tanh(const Scalar& x);
Scalar silu(const Scalar& x);
/// log(1 + e^x), which neither overflows nor loses the negative tail.
Scalar softplus(const Scalar& x);
Scalar softsign(const Scalar& x);
Scalar mish(const Scalar& x);
/// slope x + offset, kept between 0 and 1.
Scalar hard_sigmoid(const Scalar& x, double slope = 1.0 / 6, double offset = 0.5);
Scalar hard_swish(const Scalar& x);

/// `high` wins where the bounds cross. Constant bounds cost one instruction each.
Scalar clamp(const Scalar& x, const Scalar& low, const Scalar& high);
/// -1, 0 or 1.
Scalar sign(const Scalar& x);
/// The size of `x` with the sign bit of `source`.
Scalar copy_sign(const Scalar& x, const Scalar& source);
/// Whether the sign bit is set, as it is in -0.
Scalar sign_bit(const Scalar& x);
Scalar is_nan(const Scalar& x);
Scalar is_inf(const Scalar& x);
Scalar is_finite(const Scalar& x);

/// These take any type, and count what is not zero as true. `both` is the conjunction.
Scalar logical_not(const Scalar& x);
Scalar logical_or(const Scalar& a, const Scalar& b);
Scalar logical_xor(const Scalar& a, const Scalar& b);
Scalar not_equal(const Scalar& a, const Scalar& b);
/// Of an integer or a boolean.
Scalar bit_not(const Scalar& x);

/// Python's `//` and `%`: the quotient rounds down, and the rest has the divisor's sign.
/// An integer over 0 gives 0 in both.
Scalar floor_divide(const Scalar& a, const Scalar& b);
Scalar modulo(const Scalar& a, const Scalar& b);

/// Small whole constant exponents become products, and 0.5 and -0.5 roots. An integer to an integer's power
/// is exact and wraps; with a negative exponent it is the reciprocal's integer part.
Scalar power(const Scalar& base, const Scalar& exponent);

/// Element `number` of the SplitMix64 stream that the integer `seed` picks, as a u64.
Scalar random_bits(const Scalar& seed, const Scalar& number);
/// The top 24 of those bits as an f32 in [0, 1).
Scalar random_uniform(const Scalar& seed, const Scalar& number);

}  // namespace vitrail
