#pragma once

#include <cstddef>
#include <vector>

#include "support/arithmetic.h"

namespace vitrail {

/// Runs one task of a kernel.
using KernelFunction = void (*)(std::byte* const* arguments, const int64_t* sizes, int64_t task,
                                std::byte* scratch);

/// A plan at particular sizes: where each storage lies, what each task waits for, and which worker should run
/// it.
struct Timetable {
  /// The tasks `first` to `last`, all of one step.
  struct Wait {
    int step = 0;
    int first = 0;
    int last = 0;
  };

  struct Step {
    int first_task = 0;
    int task_count = 0;
    std::vector<int> after;  ///< Steps that finish before any of its tasks starts.
  };

  struct Task {
    int step = 0;
    int first_wait = 0;
    int wait_count = 0;
  };

  std::vector<int64_t> sizes;
  std::vector<int64_t> offsets;  ///< Into the arena, by storage.
  int64_t arena_bytes = 0;
  int64_t scratch_bytes = 0;  ///< For each worker.
  std::vector<Step> steps;
  std::vector<Task> tasks;  ///< Every task comes after those that it waits for.
  std::vector<Wait> waits;
  std::vector<std::vector<int>> queues;  ///< Each worker's tasks, ascending.
};

}  // namespace vitrail
