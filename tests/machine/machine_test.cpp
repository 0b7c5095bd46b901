#include "machine/machine.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>

#include <thread>

#include "support/error.h"

namespace vitrail {
namespace {

TEST(HostMachine, IsRunnableAndTheSameEachTime) {
  const Machine machine = host_machine();
  EXPECT_TRUE(host_can_run(machine));
  EXPECT_GE(machine.workers, 1);
  ASSERT_GE(machine.caches.size(), 2);
  EXPECT_LT(machine.caches[0].bytes, machine.caches[1].bytes);
  EXPECT_EQ(to_string(machine), to_string(host_machine()));
  EXPECT_GT(available_memory_bytes(), 0);
}

TEST(HostMachine, RespectsTheAffinityMask) {
  std::thread([] {
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_cpu, &one_cpu), 0);
    EXPECT_EQ(host_machine().workers, 1);
  }).join();
}

TEST(HostMachine, AllowsMoreThreadsThanCoresWithinReason) {
  const Machine crowded = host_machine({.threads = 1000});
  EXPECT_EQ(crowded.workers, 1000);
  EXPECT_GE(crowded.caches[0].bytes, host_machine().caches[0].bytes / 2);
  EXPECT_THROW(host_machine({.threads = -1}), UserError);
  EXPECT_THROW(host_machine({.threads = 1000000}), UserError);
}

TEST(HostMachine, DescribesTargetsThatItCannotRun) {
  const Machine neon = host_machine({.target = "neon"});
  const Machine avx2 = host_machine({.target = "avx2"});
  EXPECT_EQ(neon.lanes(), 4);
  EXPECT_EQ(avx2.lanes(), 8);
  EXPECT_FALSE(host_can_run(neon) && host_can_run(avx2));
  EXPECT_THAT(to_string(neon), testing::HasSubstr("(neon): AArch64 +neon"));
}

TEST(HostMachine, RejectsAnUnknownTarget) {
  EXPECT_THAT([] { host_machine({.target = "sse2"}); },
              testing::ThrowsMessage<UserError>(testing::HasSubstr("unknown target 'sse2'")));
}

}  // namespace
}  // namespace vitrail
