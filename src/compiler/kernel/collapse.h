#pragma once

#include "compiler/kernel/kernel.h"

namespace vitrail::kernel {

/// Wherever a statement steps through memory along two axes as it would along one, gives the inner axis both
/// extents, and leaves the outer one at 1. Short rows then fill whole register tiles and vectors.
void collapse_axes(Kernel& kernel, int lanes);

}  // namespace vitrail::kernel
