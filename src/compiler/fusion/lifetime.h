#pragma once

#include "compiler/fusion/fuse.h"

namespace vitrail {

/// Nodes that are not neighbours in the graph's order must move to run as one kernel, and some tensors then
/// live longer. Returns whether that would add noticeably to the program's memory.
bool holds_more_memory(const PrimitiveGraph& source, const Group& merged);

}  // namespace vitrail
