#pragma once

#include "compiler/cpu/emitter.h"

namespace vitrail::cpu {

/// The name under which kernels call `apply_real`.
constexpr const char* apply_real_symbol = "vitrail_apply_real";

/// A function of floats that has no instruction of its own. `a` and `b` have one type; a unary function
/// ignores `b`.
///
/// In f32, `exp`, `expm1`, `log`, `log1p`, `tanh`, `sigmoid`, `erf`, `sin`, `cos`, `atan`, `atan2` and `pow`
/// are inline vector code with a relative error below 4e-7. So is `normal_cdf`: its relative error is
/// below 1.5e-6 from -2.5 up, and its absolute error below 1e-8 further down. Results below 2e-38 may be
/// zero. Everything else calls the C library in f64, a lane at a time.
Value* emit_function(Emitter& e, Op op, Value* a, Value* b);

}  // namespace vitrail::cpu
