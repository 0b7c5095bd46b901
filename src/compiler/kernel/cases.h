#pragma once

#include "compiler/kernel/kernel.h"

namespace vitrail::kernel {

/// Settles a sweep's choices ahead of its loops. A short axis whose every point has its own formula is
/// unrolled, so the formulas share their loads. An axis along which one formula follows another, as in a
/// concatenation, is cut into a sweep for each.
Block separate_cases(Sweep sweep);

}  // namespace vitrail::kernel
