#include "machine/resource_limits.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

namespace vitrail {
namespace {

class ResourceLimits : public testing::Test {
 protected:
  void SetUp() override {
    std::string pattern = testing::TempDir() + "vitrail-root-XXXXXX";
    ASSERT_NE(mkdtemp(pattern.data()), nullptr);
    root_ = pattern;
    write("proc/meminfo", "MemTotal: 4000 kB\nMemAvailable:   1000 kB");
  }
  void TearDown() override { std::filesystem::remove_all(root_); }

  void write(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text << '\n';
  }

  void join_v2_group() const {
    write("proc/self/mountinfo", "30 23 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate");
    write("proc/self/cgroup", "0::/pod/job");
  }

  void join_v1_container() const {
    write("proc/self/mountinfo",
          "37 36 0:33 /box /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
          "38 36 0:34 /box /cg/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
          "39 36 0:35 /box /cg/memory rw - cgroup cgroup rw,memory");
    write("proc/self/cgroup", "3:cpuset:/box\n2:cpu,cpuacct:/box/job\n1:memory:/box\n0::/");
  }

  std::optional<double> quota() const { return cpu_quota(root_); }
  int64_t headroom() const { return memory_headroom_bytes(root_); }

 private:
  std::filesystem::path root_;
};

TEST_F(ResourceLimits, WithoutCgroupsOnlyTheKernelsFigureCounts) {
  EXPECT_EQ(quota(), std::nullopt);
  EXPECT_EQ(headroom(), 1024000);
}

TEST_F(ResourceLimits, MaxIsNoLimit) {
  join_v2_group();
  write("cg/pod/job/cpu.max", "max 100000");
  write("cg/pod/job/memory.max", "max");
  EXPECT_EQ(quota(), std::nullopt);
  EXPECT_EQ(headroom(), 1024000);
}

TEST_F(ResourceLimits, AnAncestorsTighterQuotaWins) {
  join_v2_group();
  write("cg/pod/job/cpu.max", "400000 100000");
  EXPECT_EQ(quota(), 4);
  write("cg/pod/cpu.max", "125000 50000");
  EXPECT_EQ(quota(), 2.5);
}

TEST_F(ResourceLimits, SiblingsUseUpAnAncestorsMemoryButFileCacheDoesNot) {
  join_v2_group();
  write("cg/pod/job/memory.max", "5000");
  write("cg/pod/job/memory.current", "1000");
  EXPECT_EQ(headroom(), 4000);
  write("cg/pod/memory.max", "9000");
  write("cg/pod/memory.current", "8000");
  write("cg/pod/memory.stat", "anon 7700\ninactive_file 200\nactive_file 100");
  EXPECT_EQ(headroom(), 1300);
}

TEST_F(ResourceLimits, ReadsVersionOneInsideAContainer) {
  join_v1_container();
  write("cg/cpu,cpuacct/cpu.cfs_quota_us", "-1");
  write("cg/cpu,cpuacct/cpu.cfs_period_us", "100000");
  EXPECT_EQ(quota(), std::nullopt);
  write("cg/cpu,cpuacct/job/cpu.cfs_quota_us", "50000");
  write("cg/cpu,cpuacct/job/cpu.cfs_period_us", "100000");
  EXPECT_EQ(quota(), 0.5);

  write("cg/memory/memory.limit_in_bytes", "9223372036854771712");
  write("cg/memory/memory.usage_in_bytes", "3000");
  write("cg/memory/memory.stat", "inactive_file 7\ntotal_inactive_file 500");
  EXPECT_EQ(headroom(), 1024000);
  write("cg/memory/memory.limit_in_bytes", "4000");
  EXPECT_EQ(headroom(), 1500);
}

TEST_F(ResourceLimits, AGroupOverItsLimitHasNoRoom) {
  join_v2_group();
  write("cg/pod/job/memory.max", "5000");
  write("cg/pod/job/memory.current", "6000");
  EXPECT_EQ(headroom(), 0);
}

}  // namespace
}  // namespace vitrail
