#include "runtime/executor.h"

#include <algorithm>
#include <optional>

#include "support/stopwatch.h"

namespace vitrail {
namespace {

/// Sets the thread's treatment of denormals while it lives.
class DenormalMode {
 public:
  explicit DenormalMode(bool flush) : saved_(read()) {
    write(flush ? saved_ | flush_bits : saved_ & ~flush_bits);
  }
  DenormalMode(const DenormalMode&) = delete;
  DenormalMode& operator=(const DenormalMode&) = delete;
  ~DenormalMode() { write(saved_); }

 private:
#ifdef __x86_64__
  static constexpr std::uint64_t flush_bits = 0x8040;  // FTZ and DAZ in MXCSR.
  static std::uint64_t read() { return __builtin_ia32_stmxcsr(); }
  static void write(std::uint64_t bits) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits)); }
#else
  static constexpr std::uint64_t flush_bits = 1U << 24U;  // FZ in FPCR.
  static std::uint64_t read() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#endif
  std::uint64_t saved_;
};

/// The progress of one run. A task is claimed only once it is ready, so no worker ever holds up another.
class Progress {
 public:
  explicit Progress(const Timetable& timetable)
      : timetable_(timetable),
        states_(timetable.tasks.size()),
        remaining_(timetable.steps.size()),
        cursors_(timetable.queues.size()) {
    for (std::size_t step = 0; step < remaining_.size(); ++step) {
      remaining_[step].store(timetable.steps[step].task_count, std::memory_order_relaxed);
    }
  }

  /// Waits for a task that this worker can run. Returns -1 when all are claimed.
  int claim(int worker) {
    int task = try_claim(worker);
    if (task == none_ready) signal_.wait_until([&] { return (task = try_claim(worker)) != none_ready; });
    return task;
  }

  void finish(int task) {
    states_[task] = State::done;
    --remaining_[timetable_.tasks[task].step];
    signal_.notify();
  }

 private:
  enum class State : std::uint8_t { waiting, claimed, done };
  static constexpr int all_claimed = -1;
  static constexpr int none_ready = -2;
  static constexpr std::size_t lookahead = 12;

  struct alignas(64) Cursor {
    std::atomic<std::size_t> position = 0;  ///< Every task of the queue before it is claimed.
  };

  bool is_ready(const Timetable::Task& task) const {
    const auto finished = [&](int step) { return remaining_[step] == 0; };
    const auto satisfied = [&](const Timetable::Wait& wait) {
      return finished(wait.step) || std::all_of(&states_[wait.first], &states_[wait.last] + 1,
                                                [](const auto& state) { return state == State::done; });
    };
    return std::ranges::all_of(timetable_.steps[task.step].after, finished) &&
           std::ranges::all_of(std::span(timetable_.waits).subspan(task.first_wait, task.wait_count),
                               satisfied);
  }

  int try_claim(int worker) {
    int outcome = all_claimed;
    for (std::size_t turn = 0; turn < cursors_.size(); ++turn) {
      const std::size_t owner = (worker + turn) % cursors_.size();
      const std::vector<int>& queue = timetable_.queues[owner];
      std::size_t position = cursors_[owner].position.load(std::memory_order_relaxed);
      const std::size_t known = position;
      while (position < queue.size() && states_[queue[position]] != State::waiting) ++position;
      if (position != known) cursors_[owner].position.store(position, std::memory_order_relaxed);
      for (const int task :
           std::span(queue).subspan(position, std::min(lookahead, queue.size() - position))) {
        outcome = none_ready;
        State expected = State::waiting;
        if (states_[task] == expected && is_ready(timetable_.tasks[task]) &&
            states_[task].compare_exchange_strong(expected, State::claimed)) {
          return task;
        }
      }
    }
    return outcome;
  }

  const Timetable& timetable_;
  std::vector<std::atomic<State>> states_;
  std::vector<std::atomic<int>> remaining_;
  std::vector<Cursor> cursors_;
  Signal signal_;
};

}  // namespace

TaskRunner::TaskRunner(const Launch& launch, std::byte* arena) : launch_(launch) {
  for (const Plan::Step& step : launch.plan.steps) {
    first_address_.push_back(addresses_.size());
    for (const int id : step.arguments) {
      const Plan::Storage& storage = launch.plan.storages[id];
      const auto& tensors = storage.kind == Plan::Storage::Kind::input ? launch.inputs : launch.outputs;
      addresses_.push_back(storage.kind == Plan::Storage::Kind::arena ? arena + launch.timetable.offsets[id]
                                                                      : tensors[storage.position]);
    }
  }
}

void TaskRunner::run(int task, std::byte* scratch) const {
  const Timetable& timetable = launch_.timetable;
  const int step = timetable.tasks[task].step;
  launch_.functions[launch_.plan.steps[step].code](&addresses_[first_address_[step]], timetable.sizes.data(),
                                                   task - timetable.steps[step].first_task, scratch);
}

std::byte* Executor::Reserve::at_least(int64_t needed) {
  if (needed > bytes) {
    *this = {};
    data = allocate_zeroed(needed);
    bytes = needed;
  }
  return data.get();
}

void Executor::run(const Launch& launch, const RunOptions& options) {
  const Timetable& timetable = launch.timetable;
  const int64_t scratch_bytes = scratch_stride(timetable);
  std::byte* const scratch = scratch_.at_least(scratch_bytes * pool_.size());
  const TaskRunner runner(launch, arena_.at_least(timetable.arena_bytes));
  Progress progress(timetable);
  std::vector<double> task_seconds(options.step_seconds != nullptr ? timetable.tasks.size() : 0);

  pool_.run([&](int worker) {
    const DenormalMode mode(options.flush_denormals);
    for (int task = progress.claim(worker); task >= 0; task = progress.claim(worker)) {
      std::optional<Stopwatch> clock;
      if (!task_seconds.empty()) clock.emplace();
      runner.run(task, scratch + (worker * scratch_bytes));
      if (clock) task_seconds[task] = clock->seconds();
      progress.finish(task);
    }
  });

  if (options.step_seconds != nullptr) options.step_seconds->resize(timetable.steps.size());
  for (std::size_t task = 0; task < task_seconds.size(); ++task)
    (*options.step_seconds)[timetable.tasks[task].step] += task_seconds[task];
}

}  // namespace vitrail
