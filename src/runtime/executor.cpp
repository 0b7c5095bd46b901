#include "runtime/executor.h"

#include <algorithm>
#include <memory>
#include <optional>

#include "runtime/progress.h"
#include "support/fork.h"
#include "support/pages.h"
#include "support/stopwatch.h"

namespace vitrail {
namespace {

/// Less memory than this is not worth giving back.
constexpr int64_t large_bytes = int64_t{64} << 20U;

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

/// Each worker's scratch is whole huge pages: caches index by physical address, and small pages would
/// collide.
int64_t scratch_stride(const Timetable& timetable) {
  return round_up(timetable.scratch_bytes, huge_page_bytes);
}

/// Memory that is replaced when a run needs more, or when runs have long needed far less.
class Reserve {
 public:
  std::byte* at_least(int64_t needed) {
    constexpr double patience_seconds = 10;
    if (bytes_ < large_bytes || needed > bytes_ / 4) {
      since_oversized_.reset();
    } else if (!since_oversized_) {
      since_oversized_.emplace();
    }
    if (needed > bytes_ || (since_oversized_ && since_oversized_->seconds() > patience_seconds)) {
      *this = {};
      // Untouched pages cost nothing, and the spare room serves sizes that grow from call to call.
      const int64_t bytes = round_up(needed + std::min(needed / 2, large_bytes), huge_page_bytes);
      data_ = allocate_zeroed(bytes);
      bytes_ = bytes;
    }
    return data_.get();
  }

  int64_t bytes() const { return bytes_; }

 private:
  std::shared_ptr<std::byte> data_;
  int64_t bytes_ = 0;
  std::optional<Stopwatch> since_oversized_;
};

/// The memory of one run at a time.
class Executor {
 public:
  void run(const Launch& launch, const RunOptions& options) {
    const Timetable& timetable = launch.timetable;
    const int tasks = static_cast<int>(timetable.tasks.size());
    const int workers = launch.is_brief || tasks < 2 ? 1 : launch.plan.workers;
    const int64_t stride = scratch_stride(timetable);
    std::byte* const scratch = scratch_.at_least(stride * workers);
    runner_.bind(launch, arena_.at_least(timetable.arena_bytes));
    if (options.timeline != nullptr) options.timeline->resize(tasks);

    const Stopwatch clock;
    const auto run_task = [&](int task, int worker) {
      const double start = options.timeline != nullptr ? clock.seconds() : 0;
      runner_.run(task, scratch + (worker * stride));
      if (options.timeline != nullptr) (*options.timeline)[task] = {task, worker, start, clock.seconds()};
    };
    if (workers == 1) {
      const DenormalMode mode(options.flush_denormals);
      for (int task = 0; task < tasks; ++task) run_task(task, 0);
      return;
    }
    const auto work = [&](int worker) {
      const DenormalMode mode(options.flush_denormals);
      for (int task = progress_.claim(worker); task >= 0; task = progress_.claim(worker)) {
        run_task(task, worker);
        progress_.finish(task);
      }
    };
    progress_.start(timetable);
    (options.team != nullptr ? *options.team : own_team()).run(workers, std::ref(work));
  }

  bool is_large() const { return arena_.bytes() + scratch_.bytes() >= large_bytes; }

 private:
  Reserve arena_;
  Reserve scratch_;
  TaskRunner runner_;
  Progress progress_;
};

class IdleExecutors {
 public:
  /// Prefers the one that ran last, whose memory is warm.
  std::unique_ptr<Executor> take() {
    const ForkSafeLock lock(mutex_);
    if (executors_.empty()) return std::make_unique<Executor>();
    std::unique_ptr<Executor> executor = std::move(executors_.back().executor);
    executors_.pop_back();
    return executor;
  }

  /// Also frees those that a burst of overlapping calls left behind.
  void put_back(std::unique_ptr<Executor> executor) {
    constexpr double patience_seconds = 60;
    const ForkSafeLock lock(mutex_);
    if (!executors_.empty() && executors_.front().since_use.seconds() > patience_seconds)
      executors_.erase(executors_.begin());
    executors_.push_back({std::move(executor)});
  }

  void release_large() {
    const ForkSafeLock lock(mutex_);
    std::erase_if(executors_, [](const Idle& idle) { return idle.executor->is_large(); });
  }

 private:
  struct Idle {
    std::unique_ptr<Executor> executor;
    Stopwatch since_use;
  };

  std::mutex mutex_;
  std::vector<Idle> executors_;  ///< The longest idle first.
};

}  // namespace

void TaskRunner::bind(const Launch& launch, std::byte* arena) {
  launch_ = &launch;
  addresses_.clear();
  first_address_.clear();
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
  const Timetable& timetable = launch_->timetable;
  const int step = timetable.tasks[task].step;
  launch_->functions[launch_->plan.steps[step].code](&addresses_[first_address_[step]],
                                                     timetable.sizes.data(),
                                                     task - timetable.steps[step].first_task, scratch);
}

void execute(const Launch& launch, const RunOptions& options) {
  auto& idle = process_wide<IdleExecutors>();
  std::unique_ptr<Executor> executor = idle.take();
  executor->run(launch, options);
  idle.put_back(std::move(executor));
}

int64_t working_bytes(const Timetable& timetable) {
  return timetable.arena_bytes + (scratch_stride(timetable) * std::ssize(timetable.queues));
}

void release_idle_memory() {
  process_wide<IdleExecutors>().release_large();
  release_recycled_blocks();
}

}  // namespace vitrail
