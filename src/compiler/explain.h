#pragma once

#include "runtime/plan.h"
#include "runtime/timetable.h"

namespace vitrail {

/// Text on a plan's memory, schedule and kernels, the costliest kernels first. `step_seconds` has what one
/// run measured for each step, or is empty.
std::string explain(const Plan& plan, const Timetable& timetable, double hertz,
                    std::span<const double> step_seconds);

}  // namespace vitrail
