#pragma once

#include <functional>

namespace vitrail {

/// A source of threads. Several threads may call `run` at once.
class Team {
 public:
  using Job = std::function<void(int worker)>;

  virtual ~Team() = default;

  /// Calls `job(0)` on this thread, and `job(n)` for any others of the numbers below `workers`, each at most
  /// once, on other threads. Returns when those calls have. So the job must get done by however many come.
  /// It does not throw.
  virtual void run(int workers, const Job& job) = 0;
};

/// Vitrail's own threads, which all programs share.
Team& own_team();

/// The threads of the OpenMP runtime that the process has loaded, such as PyTorch's. Running on them keeps
/// two sets of threads from spinning against each other. If there is none, or a `fork` has left its threads
/// behind, this is `own_team()`.
Team& openmp_team();

}  // namespace vitrail
