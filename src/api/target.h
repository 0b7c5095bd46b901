#pragma once

#include "driver/target.h"
#include "vitrail/options.h"

namespace vitrail {

/// Rejects an option that has no meaning, or asks for what does not exist.
Target resolve_target(const Options& options);

}  // namespace vitrail
