#pragma once

#include <vector>

#include "runtime/timetable.h"

namespace vitrail {

/// When a task ran, in seconds from the start of its run, and on which worker.
struct TaskRecord {
  int task = 0;
  int worker = 0;
  double start = 0;
  double end = 0;
};

/// One record for each task of a timetable, in the same order.
using Timeline = std::vector<TaskRecord>;

/// The seconds that each step's tasks took, summed over the workers.
inline std::vector<double> step_seconds(const Timetable& timetable, const Timeline& timeline) {
  std::vector<double> seconds(timetable.steps.size());
  for (const TaskRecord& record : timeline)
    seconds[timetable.tasks[record.task].step] += record.end - record.start;
  return seconds;
}

}  // namespace vitrail
