#include "runtime/worker_pool.h"

#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <latch>
#include <set>
#include <thread>

namespace vitrail {
namespace {

using std::chrono::milliseconds;

TEST(WorkerPool, BringsEachWorkerToAJobThatWaitsForThemEvenAfterSleeping) {
  constexpr int workers = 5;
  WorkerPool pool(2);
  std::vector<int> calls(workers);
  for (int round = 0; round < 100; ++round) {
    if (round % 20 == 0) std::this_thread::sleep_for(milliseconds(3));
    std::latch all(workers);
    pool.run(workers, [&](int worker) {
      all.arrive_and_wait();
      if (round % 30 == worker) std::this_thread::sleep_for(milliseconds(2));
      ++calls[worker];
    });
  }
  EXPECT_THAT(calls, ::testing::Each(100));
}

TEST(WorkerPool, NoHelperEntersAJobAfterItHasReturned) {
  WorkerPool pool(4);
  std::atomic<bool> is_open = false;
  std::atomic<int> late = 0;
  for (int round = 0; round < 20000; ++round) {
    is_open = true;
    pool.run(4, [&](int) { late += is_open ? 0 : 1; });
    is_open = false;
  }
  EXPECT_EQ(late, 0);
}

TEST(WorkerPool, OverlappingCallsShareABoundedSetOfHelpers) {
  constexpr int callers = 6;
  constexpr int workers = 3;
  WorkerPool pool(workers);
  std::latch side_by_side(callers);
  std::mutex mutex;
  std::set<std::thread::id> helpers;
  std::vector<std::jthread> threads;
  for (int caller = 0; caller < callers; ++caller) {
    threads.emplace_back([&] {
      pool.run(workers, [&](int worker) {
        if (worker == 0) return side_by_side.arrive_and_wait();
        const std::scoped_lock lock(mutex);
        helpers.insert(std::this_thread::get_id());
      });
    });
  }
  threads.clear();
  EXPECT_LT(helpers.size(), workers);
}

}  // namespace
}  // namespace vitrail
