#pragma once

#include "compiler/kernel/kernel.h"

namespace vitrail::cpu {

/// An object file that defines `symbol` as a `KernelFunction`. Safe to call from several threads.
std::string compile_kernel(const kernel::Kernel& kernel, const std::string& symbol, const Machine& machine);

/// Registers LLVM's code generators, once.
void initialize_targets();

}  // namespace vitrail::cpu
