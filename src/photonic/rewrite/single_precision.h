#pragma once

#include "graph/scalar.h"

namespace vitrail::photonic {

/// One ulp can flip a converter's code. So this states where an f32 formula rounds, which has the interpreter
/// give the same bits as compiled code, at no cost to that. A product that is added is not rounded first.
Scalar in_single_precision(const Scalar& formula);

inline Scalar rounded(const Scalar& x) { return Scalar::apply(Op::rounded, {x}); }

/// The nearest integer to an f32 below 2^22, plus an even `offset`, as `type`. Ties go to even.
Scalar nearest_integer(const Scalar& x, DType type, int offset = 0);

}  // namespace vitrail::photonic
