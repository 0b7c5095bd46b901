#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runtime/team.h"

namespace vitrail {

/// Persistent threads, started when they are first needed, and again after `fork`. An idle pool uses no
/// processor time.
class WorkerPool final : public Team {
 public:
  /// Takes the processors that this process may run on.
  WorkerPool();
  /// Calls that overlap get helpers only while fewer threads are at work than `processors`, or than they ask
  /// for, if that is more.
  explicit WorkerPool(int processors);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool() override;

  /// Does not wait for a helper that has not started by the time `job(0)` returns.
  void run(int workers, const Job& job) override;

 private:
  class Helper;

  /// Returns the first of a list, or null.
  Helper* hire(int workers);
  void dismiss(Helper* crew);
  void forget_the_parents_threads();

  int processors_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Helper>> helpers_;
  int at_work_ = 0;  ///< Callers and hired helpers.
  int generation_;
};

}  // namespace vitrail
