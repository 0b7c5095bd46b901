#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

namespace vitrail {

/// Lets threads wait for news from one another: they spin briefly, and then sleep.
class Signal {
 public:
  /// Returns once `ready` holds. Whoever makes it hold, with a sequentially consistent store, then calls
  /// `notify`.
  void wait_until(const std::function<bool()>& ready);
  void notify();

 private:
  alignas(64) std::atomic<int> sleepers_ = 0;
  std::atomic<unsigned> wakeups_ = 0;
};

/// Persistent threads. An idle pool uses no processor time.
class WorkerPool {
 public:
  explicit WorkerPool(int workers);
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  ~WorkerPool();

  int size() const { return static_cast<int>(threads_.size()) + 1; }

  /// Calls `job` once with each worker's number, the caller being worker 0, and waits for all. `job` does not
  /// throw.
  void run(const std::function<void(int)>& job);

 private:
  void serve(int worker);
  void stop();

  const std::function<void(int)>* job_ = nullptr;  ///< Null tells the threads to end.
  std::atomic<unsigned> round_ = 0;
  std::atomic<int> busy_ = 0;
  Signal started_;
  Signal finished_;
  std::vector<std::jthread> threads_;
};

}  // namespace vitrail
