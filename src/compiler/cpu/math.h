#pragma once

#include <llvm/IR/IRBuilder.h>

#include "graph/scalar.h"

namespace vitrail::cpu {

/// Inline code for `exp`, `log`, `tanh`, `sigmoid` or `erf` of an f32 or a vector of them.
/// The relative error is below 4e-7. Results of `exp` and `sigmoid` below 2e-38 may be zero.
llvm::Value* emit_function(llvm::IRBuilder<>& ir, Op op, llvm::Value* x);

}  // namespace vitrail::cpu
