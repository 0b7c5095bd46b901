#pragma once

#include <string_view>

#include "machine/machine.h"
#include "machine/processor.h"

namespace vitrail {

/// The name of the widest target that the processor runs. Rejects a processor that runs none.
std::string_view best_target(const Processor& processor);

/// The vector unit of a target, with the extensions that `processor` has. The name is the target's, and
/// workers and caches are left to the caller. Rejects an unknown target.
Machine describe_target(std::string_view target, const Processor& processor);

bool can_run(const Processor& processor, const Machine& machine);

}  // namespace vitrail
