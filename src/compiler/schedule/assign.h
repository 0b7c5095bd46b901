#pragma once

#include "runtime/plan.h"
#include "runtime/timetable.h"

namespace vitrail {

/// Binds a plan to sizes, with no code generation: lays out memory, lists each task's waits, and gives tasks
/// to workers ahead of time. Neighbouring tiles go to one worker, so a consumer finds its input in that
/// worker's cache.
Timetable make_timetable(const Plan& plan, std::vector<int64_t> sizes);

}  // namespace vitrail
