#include "driver/profile.h"

#include <algorithm>

#include "compiler/explain.h"
#include "compiler/program.h"
#include "driver/trainer.h"
#include "support/fork.h"

namespace vitrail {
namespace {

Timeline fastest_run(const RecordedRun& run) {
  constexpr int runs = 5;
  std::vector<Timeline> timelines(runs);
  std::ranges::for_each(timelines, run);
  return std::ranges::min(timelines, {}, [](const Timeline& timeline) {
    return timeline.empty() ? 0 : std::ranges::max(timeline, {}, &TaskRecord::end).end;
  });
}

double measure_hertz(const Machine& machine) {
  const ForkDelay delay;  // It compiles a kernel.
  return measure_peak_flops(machine, DType::f32) / flops_per_cycle(machine);
}

}  // namespace

double flops_per_cycle(const Machine& machine) {
  return 2.0 * machine.fma_units * machine.lanes() * machine.workers;
}

Profile profile_of(const Program& program, const Machine& machine, const std::vector<int64_t>& sizes,
                   const RecordedRun& run) {
  Profile profile{machine, program.plan(), *program.timetable(sizes), machine.nominal_ghz * 1e9};
  if (run) {
    profile.timeline = fastest_run(run);
    profile.hertz = measure_hertz(machine);
  }
  return profile;
}

std::string to_string(const Profile& profile) {
  return explain(
      profile.plan, profile.timetable, profile.hertz,
      profile.timeline.empty() ? std::vector<double>() : step_seconds(profile.timetable, profile.timeline));
}

}  // namespace vitrail
