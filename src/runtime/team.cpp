#include "runtime/team.h"

#include <dlfcn.h>

#include <atomic>

#include "runtime/worker_pool.h"
#include "support/fork.h"

namespace vitrail {
namespace {

/// Calls GCC's entry point for a parallel region, which LLVM's and Intel's runtimes have too.
class OpenMpTeam final : public Team {
 public:
  /// Looks for the runtime until it has been found, since it may be loaded at any time.
  bool is_available() {
    if (parallel_ != nullptr) return true;
    const ForkDelay delay;
    void* library = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr || dlsym(RTLD_DEFAULT, "GOMP_parallel") != nullptr) library = RTLD_DEFAULT;
    thread_number_ = reinterpret_cast<ThreadNumber>(dlsym(library, "omp_get_thread_num"));
    if (thread_number_ != nullptr) parallel_ = reinterpret_cast<Parallel>(dlsym(library, "GOMP_parallel"));
    return parallel_ != nullptr;
  }

  void run(int workers, const Job& job) override {
    struct Region {
      const Job& job;
      ThreadNumber thread_number;
    } region{job, thread_number_};
    const auto enter = [](void* data) {
      const auto& entered = *static_cast<const Region*>(data);
      entered.job(entered.thread_number());
    };
    parallel_.load()(enter, &region, workers, 0);
  }

 private:
  using Parallel = void (*)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  using ThreadNumber = int (*)();

  std::atomic<Parallel> parallel_ = nullptr;
  std::atomic<ThreadNumber> thread_number_ = nullptr;
};

}  // namespace

Team& own_team() { return process_wide<WorkerPool>(); }

Team& openmp_team() {
  auto& team = process_wide<OpenMpTeam>();
  return fork_generation() == 0 && team.is_available() ? team : own_team();
}

}  // namespace vitrail
