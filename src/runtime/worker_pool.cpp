#include "runtime/worker_pool.h"

#include <sched.h>

#include <algorithm>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>

#include "runtime/signal.h"
#include "support/fork.h"

namespace vitrail {
namespace {

int usable_processors() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof(allowed), &allowed) == 0
             ? CPU_COUNT(&allowed)
             : static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

/// A thread that takes up a job, unless the offer is withdrawn first.
class WorkerPool::Helper {
 public:
  Helper() = default;
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper() { announce(State::ending); }

  void offer(const Job& job, int worker) {
    job_ = &job;
    worker_ = worker;
    announce(State::offered);
  }

  /// Returns once the helper has left the job, or can no longer start it.
  void withdraw() {
    if (!change(State::offered, State::idle)) finished_.wait_until([&] { return state_ == State::idle; });
  }

  bool is_hired = false;
  Helper* next_in_crew = nullptr;

 private:
  enum class State : std::uint8_t { idle, offered, working, ending };

  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  void announce(State state) {
    ++announcements_;
    state_ = state;
    announced_.notify();
  }

  void serve() {
    for (unsigned seen = 0; state_ != State::ending; seen = announcements_) {
      // An offer that came too late still keeps the thread awake for the next.
      announced_.wait_until([&] { return state_ != State::idle || announcements_ != seen; });
      if (!change(State::offered, State::working)) continue;
      (*job_)(worker_);
      state_ = State::idle;
      finished_.notify();
    }
  }

  alignas(64) std::atomic<State> state_ = State::idle;
  std::atomic<unsigned> announcements_ = 0;
  const Job* job_ = nullptr;
  int worker_ = 0;
  Signal announced_;
  Signal finished_;
  std::jthread thread_{[this] { serve(); }};
};

WorkerPool::WorkerPool() : WorkerPool(usable_processors()) {}

WorkerPool::WorkerPool(int processors) : processors_(processors), generation_(fork_generation()) {}

WorkerPool::~WorkerPool() { forget_the_parents_threads(); }

void WorkerPool::run(int workers, const Job& job) {
  Helper* const crew = hire(workers);
  int worker = 0;
  for (Helper* helper = crew; helper != nullptr; helper = helper->next_in_crew) helper->offer(job, ++worker);
  job(0);
  for (Helper* helper = crew; helper != nullptr; helper = helper->next_in_crew) helper->withdraw();
  dismiss(crew);
}

WorkerPool::Helper* WorkerPool::hire(int workers) {
  const ForkSafeLock lock(mutex_);
  forget_the_parents_threads();
  ++at_work_;
  int wanted = std::min(workers - 1, std::max(workers, processors_) - at_work_);
  Helper* crew = nullptr;
  // A lone caller always gets the same helpers in the same order, and with them their caches.
  for (std::size_t index = 0; wanted > 0; ++index) {
    try {
      if (index == helpers_.size()) helpers_.push_back(std::make_unique<Helper>());
    } catch (const std::system_error&) {
      break;  // The system allows no more threads, and the job needs none.
    }
    Helper& helper = *helpers_[index];
    if (std::exchange(helper.is_hired, true)) continue;
    helper.next_in_crew = std::exchange(crew, &helper);
    ++at_work_;
    --wanted;
  }
  return crew;
}

void WorkerPool::dismiss(Helper* crew) {
  const ForkSafeLock lock(mutex_);
  --at_work_;
  for (Helper* helper = crew; helper != nullptr; helper = helper->next_in_crew) {
    helper->is_hired = false;
    --at_work_;
  }
}

void WorkerPool::forget_the_parents_threads() {
  if (std::exchange(generation_, fork_generation()) == fork_generation()) return;
  // Destroying a helper would wait for a thread that does not exist here.
  for (std::unique_ptr<Helper>& helper : helpers_) std::ignore = helper.release();
  helpers_.clear();
  at_work_ = 0;
  processors_ = std::min(processors_, usable_processors());
}

}  // namespace vitrail
