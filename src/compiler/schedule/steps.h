#pragma once

#include "compiler/fusion/fuse.h"
#include "compiler/kernel/kernel.h"
#include "runtime/plan.h"

namespace vitrail {

/// A plan that still lacks machine code, and the kernel for each of its codes.
struct Draft {
  Plan plan;
  std::vector<kernel::Kernel> kernels;
};

/// Makes a step of each group, in order. It gives values their storage, in place where that is safe, and
/// derives each task's dependencies from the tiles that it reads. Partial results get a step that combines
/// them.
Draft plan_steps(const PrimitiveGraph& source, const std::vector<Group>& groups, Tiler& tiler,
                 const CompileOptions& options);

}  // namespace vitrail
