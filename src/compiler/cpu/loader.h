#pragma once

#include <memory>
#include <span>

#include "runtime/plan.h"
#include "runtime/timetable.h"

namespace vitrail::cpu {

/// Machine code, linked into this process.
struct LoadedCode {
  std::vector<KernelFunction> functions;
  std::shared_ptr<void> owner;  ///< The functions are valid while it lives.
};

LoadedCode load(std::span<const Plan::Code> codes);

}  // namespace vitrail::cpu
