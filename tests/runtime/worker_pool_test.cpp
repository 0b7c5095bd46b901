#include "runtime/worker_pool.h"

#include <gmock/gmock.h>

#include <chrono>

namespace vitrail {
namespace {

TEST(WorkerPool, RunsEachWorkerOnceInEachRoundEvenAfterSleeping) {
  WorkerPool pool(5);
  std::vector<int> calls(pool.size());
  for (int round = 0; round < 300; ++round) {
    if (round % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
    pool.run([&](int worker) {
      if (round % 70 == worker) std::this_thread::sleep_for(std::chrono::milliseconds(2));
      ++calls[worker];
    });
  }
  EXPECT_THAT(calls, ::testing::Each(300));
}

}  // namespace
}  // namespace vitrail
