#pragma once

#include "api/session.h"
#include "driver/profile.h"

namespace vitrail {

/// What a model compiles to for some arguments.
struct ModelExplanation {
  Profile profile;
  int64_t memory_bytes = 0;  ///< The folded weights, the arena and the scratch.
  std::string text;  ///< The inputs and outputs, and the program's groups, tiles, schedule and memory.
};

ModelExplanation explain(Session& session, const Arguments& arguments, bool measure);

/// Such as `x f32[1, 3]`.
std::string describe(const std::string& name, DType type, std::span<const int64_t> shape);

}  // namespace vitrail
