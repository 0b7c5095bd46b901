#pragma once

#include <functional>

#include "machine/machine.h"
#include "runtime/plan.h"
#include "runtime/timeline.h"

namespace vitrail {

class Program;

/// A program at particular sizes, with what a run of it measured.
struct Profile {
  Machine machine;
  Plan plan;
  Timetable timetable;
  double hertz = 0;   ///< Turns modelled cycles into seconds.
  Timeline timeline;  ///< Of the fastest of a few runs; empty unless measured.
};

/// The peak of all workers in f32.
double flops_per_cycle(const Machine& machine);

/// Runs a program once, and records the run.
using RecordedRun = std::function<void(Timeline&)>;

/// Without `run`, it measures nothing and takes the machine's nominal clock.
Profile profile_of(const Program& program, const Machine& machine, const std::vector<int64_t>& sizes,
                   const RecordedRun& run);

/// Text on the program's memory, schedule and kernels, the costliest kernels first.
std::string to_string(const Profile& profile);

}  // namespace vitrail
