#pragma once

#include "compiler/options.h"
#include "vitrail/options.h"

namespace vitrail {

/// A user's options, as the compiler takes them.
struct Target {
  DType product_type = DType::f32;
  CompileOptions compile;
};

/// Rejects an option that has no meaning, or asks for what does not exist.
Target resolve_target(const Options& options);

}  // namespace vitrail
