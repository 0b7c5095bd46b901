#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "runtime/signal.h"
#include "runtime/timetable.h"

namespace vitrail {

/// Hands out the tasks of a run. A task is claimed only once it is ready, so no worker ever holds up another,
/// and any of the workers can finish the run alone.
class Progress {
 public:
  /// Begins a run, while no worker is in one. Allocates only for a timetable larger than those before it.
  void start(const Timetable& timetable);

  /// Waits for a ready task, from this worker's queue or else from another's. Negative when all are claimed.
  int claim(int worker);
  void finish(int task);

 private:
  enum class State : std::uint8_t { waiting, claimed, done };

  struct alignas(64) Cursor {
    std::atomic<std::size_t> position = 0;  ///< Every task of the queue before it is claimed.
  };

  bool is_ready(const Timetable::Task& task) const;
  int try_claim(int worker);

  const Timetable* timetable_ = nullptr;
  std::vector<std::atomic<State>> states_;
  std::vector<std::atomic<int>> remaining_;
  std::vector<Cursor> cursors_;
  Signal signal_;
};

}  // namespace vitrail
