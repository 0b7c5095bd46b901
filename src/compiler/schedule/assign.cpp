#include "compiler/schedule/assign.h"

#include <algorithm>
#include <numeric>

#include "compiler/schedule/memory.h"
#include "graph/signature.h"
#include "support/error.h"

namespace vitrail {
namespace {

constexpr int64_t most_tasks = int64_t{1} << 26U;

using Grid = std::vector<int64_t>;

/// The shortest run of a step's tasks that covers the box which the dependency names.
Timetable::Wait covering_run(const Plan::Dependency& dependency, const Grid& grid, const Bindings& bindings,
                             int first_task) {
  const auto task_at = [&](const std::vector<Index>& corner) {
    int64_t task = 0;
    for (std::size_t dim = 0; dim < grid.size(); ++dim) {
      task = (task * grid[dim]) + std::clamp<int64_t>(evaluate(corner[dim], bindings), 0, grid[dim] - 1);
    }
    return first_task + static_cast<int>(task);
  };
  const int first = task_at(dependency.first);
  return {dependency.step, first, std::max(first, task_at(dependency.last))};
}

void add_tasks(Timetable& timetable, const Plan& plan, const std::vector<Grid>& grids,
               std::vector<int> after) {
  const int index = static_cast<int>(timetable.steps.size());
  const Plan::Step& step = plan.steps[index];
  const Grid& grid = grids[step.code];
  const int64_t count = evaluate(product(plan.codes[step.code].grid), {.symbols = timetable.sizes});
  if (timetable.tasks.size() + count > most_tasks)
    reject("at these sizes the program has over {} tasks", most_tasks);

  std::vector<const Plan::Dependency*> by_tile;
  for (const Plan::Dependency& dependency : step.dependencies) {
    if (dependency.first.empty()) {
      after.push_back(dependency.step);
    } else {
      by_tile.push_back(&dependency);
    }
  }
  if (plan.barriers) {
    after = index == 0 ? std::vector<int>() : std::vector{index - 1};
    by_tile.clear();
  }
  // The latest step is the likeliest to be unfinished, so it is checked first.
  std::ranges::sort(after, std::greater());
  after.erase(std::unique(after.begin(), after.end()), after.end());
  timetable.steps.push_back(
      {static_cast<int>(timetable.tasks.size()), static_cast<int>(count), std::move(after)});

  Grid coordinates(grid.size());
  for (int64_t task = 0; task < count; ++task) {
    int64_t rest = task;
    for (std::size_t dim = grid.size(); dim-- > 0; rest /= grid[dim]) coordinates[dim] = rest % grid[dim];
    timetable.tasks.push_back(
        {index, static_cast<int>(timetable.waits.size()), static_cast<int>(by_tile.size())});
    for (const Plan::Dependency* dependency : by_tile) {
      timetable.waits.push_back(covering_run(*dependency, grids[plan.steps[dependency->step].code],
                                             {.symbols = timetable.sizes, .counters = coordinates},
                                             timetable.steps[dependency->step].first_task));
    }
  }
}

void assign_workers(Timetable& timetable, const Plan& plan) {
  timetable.queues.resize(plan.workers);
  std::vector<double> load(plan.workers);
  for (std::size_t index = 0; index < plan.steps.size(); ++index) {
    const Timetable::Step& step = timetable.steps[index];
    const double task_cycles = plan.codes[plan.steps[index].code].modelled_cycles /
                               static_cast<double>(ceil_div(step.task_count, plan.workers));
    for (int64_t task = 0; task < step.task_count; ++task) {
      // A step too small for all workers goes to those with the least to do, beside other steps.
      const auto worker = step.task_count >= plan.workers ? task * plan.workers / step.task_count
                                                          : std::ranges::min_element(load) - load.begin();
      timetable.queues[worker].push_back(step.first_task + static_cast<int>(task));
      load[worker] += task_cycles;
    }
  }
}

}  // namespace

Timetable make_timetable(const Plan& plan, std::vector<int64_t> sizes) {
  MemoryPlan memory = plan_memory(plan, sizes);
  Timetable timetable{std::move(sizes), std::move(memory.offsets), memory.bytes};
  std::vector<Grid> grids;
  for (const Plan::Code& code : plan.codes) {
    grids.push_back(evaluate(code.grid, {.symbols = timetable.sizes}));
    timetable.scratch_bytes =
        std::max(timetable.scratch_bytes, evaluate(code.scratch_bytes, {.symbols = timetable.sizes}));
  }
  for (std::vector<int>& predecessors : memory.predecessors)
    add_tasks(timetable, plan, grids, std::move(predecessors));
  assign_workers(timetable, plan);
  return timetable;
}

}  // namespace vitrail
