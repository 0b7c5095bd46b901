#include "runtime/team.h"

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>

namespace vitrail {
namespace {

/// The number of workers for which `test` holds, once all three have come.
int count_workers(Team& team, const std::function<bool()>& test) {
  std::latch all(3);
  std::atomic<int> count = 0;
  team.run(3, [&](int /*worker*/) {
    all.arrive_and_wait();
    count += test() ? 1 : 0;
  });
  return count;
}

TEST(Team, UsesOpenMpOnceItIsLoadedButNotAfterFork) {
  if (dlsym(RTLD_DEFAULT, "__tsan_init") != nullptr)
    GTEST_SKIP() << "the sanitizer knows neither OpenMP's barriers nor threads after fork";
  EXPECT_EQ(count_workers(own_team(), [] { return true; }), 3);
  void* library = dlopen("libgomp.so.1", RTLD_NOW);
  ASSERT_NE(library, nullptr);
  const auto in_parallel = reinterpret_cast<int (*)()>(dlsym(library, "omp_in_parallel"));
  EXPECT_EQ(count_workers(openmp_team(), [&] { return in_parallel() != 0; }), 3);

  const pid_t child = fork();
  if (child == 0) _exit(count_workers(openmp_team(), [&] { return in_parallel() == 0; }));
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 3);
}

}  // namespace
}  // namespace vitrail
