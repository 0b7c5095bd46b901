#include "compiler/explain.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "support/units.h"

namespace vitrail {
namespace {

constexpr std::string_view legend =
    "Axes read name=extent|task tile/loop tile. Each member lists its axes; + marks a reduced axis, and ! a "
    "result that\n"
    "goes to main memory. Times are for all launches, with the work spread evenly over the workers.\n";

struct KernelUse {
  const Plan::Code* code = nullptr;
  std::string first_label;
  int launches = 0;
  int tasks = 0;
  double modelled_ms = 0;
  double measured_ms = 0;
};

}  // namespace

std::string explain(const Plan& plan, const Timetable& timetable, double hertz,
                    std::span<const double> step_seconds) {
  std::vector<KernelUse> uses(plan.codes.size());
  KernelUse all;
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const Plan::Step& step = plan.steps[index];
    KernelUse& use = uses[step.code];
    if (use.code == nullptr) use = {&plan.codes[step.code], step.label, 0, timetable.steps[index].task_count};
    for (KernelUse* sum : {&use, &all}) {
      ++sum->launches;
      sum->modelled_ms += use.code->modelled_cycles / hertz * 1e3;
      sum->measured_ms += step_seconds.empty() ? 0 : 1e3 * step_seconds[index] / plan.workers;
    }
  }
  std::erase_if(uses, [](const KernelUse& use) { return use.launches == 0; });
  std::ranges::stable_sort(uses, std::greater(),
                           step_seconds.empty() ? &KernelUse::modelled_ms : &KernelUse::measured_ms);
  const auto times = [&](const KernelUse& use) {
    return fmt::format("{:.3f} ms modelled{}", use.modelled_ms,
                       step_seconds.empty() ? "" : fmt::format(", {:.3f} ms measured", use.measured_ms));
  };

  const auto is_partial = [&](const Timetable::Wait& wait) {
    return wait.last - wait.first + 1 < timetable.steps[wait.step].task_count;
  };
  std::string text = fmt::format("Program: {} launches of {} kernels; {}; the model takes {:.1f} GHz\n",
                                 all.launches, uses.size(), times(all), hertz / 1e9);
  text += fmt::format("Memory: an arena of {}, and {} of scratch for each worker\n",
                      format_bytes(static_cast<double>(timetable.arena_bytes)),
                      format_bytes(static_cast<double>(timetable.scratch_bytes)));
  text += fmt::format("Schedule: {} tasks on {} workers; ", timetable.tasks.size(), plan.workers);
  text += plan.barriers
              ? "a barrier after each launch\n"
              : fmt::format("{} of {} waits on tiles need only part of a launch\n",
                            std::ranges::count_if(timetable.waits, is_partial), timetable.waits.size());
  text += fmt::format("\n{}", legend);
  for (const KernelUse& use : uses) {
    text += fmt::format("\n{}: {} x {} tasks; {}\n", use.first_label, use.launches, use.tasks, times(use));
    const std::string summary = to_string(use.code->summary);
    for (const auto line : std::views::split(std::string_view(summary), '\n')) {
      text += fmt::format("  {}\n", std::string_view(line.begin(), line.end()));
    }
  }
  return text;
}

}  // namespace vitrail
